// The page also works without this script, which adds lazy sections and keyboard shortcuts.

async function loadSection(section, url) {
  section.ariaBusy = "true";
  try {
    const response = await fetch(url);
    section.innerHTML = await response.text();
    if (response.status === 202) setTimeout(() => loadSection(section, url), 500);
  } finally {
    section.ariaBusy = null;
  }
}

for (const section of document.querySelectorAll("[data-load]")) {
  loadSection(section, section.dataset.load);
  section.addEventListener("click", async (event) => {
    const link = event.target.closest("a[data-swap]");
    if (!link || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    await loadSection(section, `${link.href}&part=1`);
    section.querySelector("[aria-current]")?.focus();
  });
}

// Saves run in sequence, so that the later of two quick keystrokes wins.
let saveQueue = Promise.resolve();

function saveDecision(row, verdict) {
  const body = new URLSearchParams(new FormData(row.querySelector("form")));
  body.set("verdict", verdict);
  saveQueue = saveQueue.then(async () => {
    const errorBanner = document.getElementById("unsaved");
    try {
      const response = await fetch("/decisions?part=1", { method: "POST", body, keepalive: true });
      if (!response.ok) {
        throw Error(new DOMParser().parseFromString(await response.text(), "text/html").body.textContent);
      }
      row.dataset.verdict = verdict;
      // The row no longer passes the filter, so the next rows are now at the current URL.
      const isFiltered = ["undecided", "kept", "rejected"].includes(new URLSearchParams(location.search).get("show"));
      if (isFiltered) document.querySelector("[rel=next]")?.setAttribute("href", location.href);
    } catch (error) {
      errorBanner.textContent = `“${body.get("phrase")}” was not saved. ${error.message}`;
      errorBanner.hidden = false;
    }
  });
}

const rows = [...document.querySelectorAll("tr[data-verdict]")];
for (const row of rows) {
  row.addEventListener("submit", (event) => {
    event.preventDefault();
    saveDecision(row, event.submitter.value);
  });
}
if (rows.length) (rows.find((row) => row.dataset.verdict === "undo") ?? rows[0]).focus({ preventScroll: true });

document.addEventListener("keydown", async (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, textarea")) return;
  const key = event.key.toLowerCase();
  if (key === "/") {
    event.preventDefault();
    document.querySelector("[type=search]").select();
  }
  const row = event.target.closest("tr[data-verdict]");
  const verdict = { y: "keep", n: "reject", u: "undo" }[key];
  const step = { y: 1, n: 1, j: 1, k: -1 }[key];
  if (!row) {
    if (step) rows[0]?.focus();
    return;
  }
  if (verdict && !event.repeat) saveDecision(row, verdict);
  if (!step || (verdict && event.repeat)) return;
  const nextRow = rows[rows.indexOf(row) + step];
  if (nextRow) return nextRow.focus();
  await saveQueue;
  if (!document.getElementById("unsaved").hidden) return;
  document.querySelector(step > 0 ? "[rel=next]" : "[rel=prev]")?.click();
});
