// A list of studies: it begins a round, and says when new studies have come.

import { beginRound } from "./round.js";

const POLL_MS = 60_000;
const news = document.querySelector("#news");
const rows = [...document.querySelectorAll("[data-study]")];

async function lookForNews() {
  const response = await fetch(news.dataset.address, { headers: { Accept: "application/json" } }).catch(() => null);
  if (!response?.ok) return;
  const { count } = await response.json();
  news.textContent = count ? `${count} new ${count === 1 ? "study has" : "studies have"} come. Show` : "";
}

beginRound(document.querySelector("#list").dataset.round, rows.map((row) => Number(row.dataset.study)));
if (!document.activeElement.closest("main")) rows[0]?.querySelector("a").focus({ preventScroll: true });
if (news) {
  setInterval(lookForNews, POLL_MS);
  document.addEventListener("visibilitychange", () => document.hidden || lookForNews());
}
