import { fileUrl } from "./api.js";

let owner;
const urls = new Map();
const wanted = new WeakMap();

// Only the case on show keeps its pictures in memory.
export function keepPicturesOf(id) {
  if (id === owner) return;
  for (const url of urls.values()) url.then(URL.revokeObjectURL);
  urls.clear();
  owner = id;
}

export function fetchPicture(name) {
  const path = `cases/${owner}/pictures/${name}`;
  const forget = () => void urls.delete(path);
  if (!urls.has(path)) urls.set(path, fileUrl(path).catch(forget));
  return urls.get(path);
}

// Together, so that no slice is seen under another's heat.
export async function showPictures(...pairs) {
  const [[first]] = pairs;
  wanted.set(first, pairs);
  const asker = owner;
  const found = await Promise.all(pairs.map(([, name]) => fetchPicture(name)));
  if (wanted.get(first) !== pairs || asker !== owner) return;
  pairs.forEach(([image], place) => {
    if (found[place]) image.src = found[place];
    else image.removeAttribute("src");
  });
}
