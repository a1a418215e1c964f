// Work that is not saved yet: a warning before it is left, and keeping it while its user logs in again.

const KEY = "unsaved";
const owner = `${document.body.dataset.login} ${location.pathname}`;
const stored = JSON.parse(sessionStorage.getItem(KEY));
const sources = new Map();
sessionStorage.removeItem(KEY);

/** `read` gives the unsaved work, or nothing. Returns what this user had on this page before `leaveAndReturn`. */
export function guard(name, read) {
  sources.set(name, read);
  return stored?.owner === owner ? stored.work[name] : undefined;
}

/** Go to an address that leads back to this page, or else load the page again. It never resolves. */
export function leaveAndReturn(address) {
  const work = Object.fromEntries([...sources].map(([name, read]) => [name, read()]));
  sessionStorage.setItem(KEY, JSON.stringify({ owner, work }));
  sources.clear();
  if (address) location.assign(address);
  else location.reload();
  return new Promise(() => {});
}

addEventListener("beforeunload", (event) => {
  if ([...sources.values()].some((read) => read())) event.preventDefault();
});
