// The line at the top of the window that says what has just happened. It moves nothing else on the page.

const KEY = "notice";
const SHOWN_MS = 8000;
const [news, problem] = ["#notice", "#problem"].map((id) => document.querySelector(id));
let timer;

export function showNotice(text) {
  clearNotices();
  news.textContent = text;
  timer = setTimeout(clearNotices, SHOWN_MS);
}

/** It stays until the user does something else. */
export function showProblem(text) {
  clearNotices();
  problem.textContent = text;
}

export function clearNotices() {
  clearTimeout(timer);
  news.textContent = problem.textContent = "";
}

export function showOnNextPage(text) {
  sessionStorage.setItem(KEY, text);
}

document.addEventListener("pointerdown", () => (problem.textContent = ""));
if (KEY in sessionStorage) showNotice(sessionStorage.getItem(KEY));
sessionStorage.removeItem(KEY);
