// Refreshes the page in place, keeping the filter and whatever the reader opened or closed.
const REFRESH_MS = 3000;
const filter = document.querySelector("#filter");
const offline = document.querySelector("#offline");
const toggled = new Map();

function applyFilter() {
  const wanted = filter.value.trim().toLowerCase();
  for (const cluster of document.querySelectorAll(".cluster")) {
    const whole = cluster.dataset.search.toLowerCase().includes(wanted);
    const applications = [...cluster.querySelectorAll(".application")];
    for (const each of applications) each.hidden = !whole && !each.dataset.search.toLowerCase().includes(wanted);
    cluster.hidden = !whole && applications.every((each) => each.hidden);
  }
}

async function refresh() {
  const began = performance.now();
  // New content would drop the text that the reader is selecting.
  if (!document.hidden && getSelection().isCollapsed) {
    try {
      // fetch refuses an address with a password in it.
      const url = location.origin + location.pathname + location.search;
      const reply = await fetch(url, { signal: AbortSignal.timeout(15000) });
      const main = new DOMParser().parseFromString(await reply.text(), "text/html").querySelector("main[data-status]");
      for (const each of main.querySelectorAll("details")) each.open = toggled.get(each.dataset.key) ?? each.open;
      document.querySelector("main").replaceWith(main);
      applyFilter();
      offline.hidden = true;
    } catch {
      offline.hidden = false;
    }
  }
  // A huge page is refreshed less often, so that an open tab costs the exporter little.
  setTimeout(refresh, offline.hidden ? Math.max(REFRESH_MS, 10 * (performance.now() - began)) : REFRESH_MS);
}

document.addEventListener("click", (event) => {
  const details = !event.target.closest("a") && event.target.closest("summary")?.parentElement;
  if (details) toggled.set(details.dataset.key, !details.open);
});
filter.addEventListener("input", applyFilter);
setTimeout(refresh, REFRESH_MS);
