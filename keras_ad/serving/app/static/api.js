import { $ } from "./dom.js";

// Unlike a cookie, this is sent to no other port, and by no other site.
const tokens = sessionStorage;

export async function request(path, options = {}) {
  const token = tokens.getItem("token");
  const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(`/api/${path}`, { ...options, headers }).catch(() => {
    throw new Error("The server does not answer. Accepted cases go on when it is back.");
  });
  if (response.ok) return response;
  if (response.status === 401) askForToken(token);
  const { detail } = await response.json().catch(() => ({}));
  const message = detail ?? `The server failed (${response.status}). Its terminal may say why.`;
  throw Object.assign(new Error(message), { status: response.status });
}

export const get = async (path) => (await request(path)).json();

// An <img> or a link cannot send the token, so files are fetched.
export const fileUrl = async (path) => URL.createObjectURL(await (await request(path)).blob());

function askForToken(wrongOne) {
  const dialog = $("#token");
  $("#token .error").textContent = wrongOne ? "That token is wrong." : "";
  $("#token form").onsubmit = (event) => {
    event.preventDefault();
    tokens.setItem("token", event.target.token.value.trim());
    location.reload();
  };
  if (!dialog.open) dialog.showModal();
}
