// Everything reaches the page as text or as a property, never as markup.

export const $ = (selector) => document.querySelector(selector);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Polling must not take away the focus, the selection, or what is being typed.
export function whenChanged(show) {
  let last;
  return (...values) => {
    const now = JSON.stringify(values);
    if (now !== last) show(...values);
    last = now;
  };
}

export function say(target, text, isError = false) {
  target.textContent = text;
  target.classList.toggle("error", isError);
}

export function percent(share) {
  if (share > 0.999) return "> 99.9%";
  return share < 0.001 ? "< 0.1%" : `${(100 * share).toFixed(1)}%`;
}

export const when = (time) =>
  new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
