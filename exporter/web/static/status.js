// Keeps a page current. It changes only the nodes that differ, so scroll, focus and selection stay.
const REFRESH_MS = 3000;
const HIDDEN_REFRESH_MS = 30000; // a tab in the background still shows the count in its title
const PATIENCE_MS = 2000;
const GIVE_UP_MS = 15000;
const TYPING_MS = 200;
let next, latest;

function identity(node) {
  return `${node.nodeName} ${node.id || node.dataset?.key || ""}`;
}

function patch(node, wanted) {
  if (node.isEqualNode(wanted)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) return patchText(node, wanted.data);
  for (const name of new Set([...node.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue; // the reader opens and closes
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  patchChildren(node, wanted);
}

// A selection survives in the part before the first difference.
function patchText(node, text) {
  let same = 0;
  while (same < text.length && node.data[same] === text[same]) same++;
  node.replaceData(same, node.length, text.slice(same));
}

function patchChildren(parent, wanted) {
  const spare = new Map();
  for (const child of parent.childNodes) {
    spare.set(identity(child), [...(spare.get(identity(child)) ?? []), child]);
  }
  const children = [...wanted.childNodes].map((child) => {
    const kept = spare.get(identity(child))?.shift();
    if (kept) patch(kept, child);
    return kept ?? child;
  });
  for (const child of [...spare.values()].flat()) child.remove();
  // A node that is moved loses its focus and selection, so the others move round it.
  const held = [document.activeElement, getSelection().anchorNode];
  let place = parent.firstChild;
  for (const child of children) {
    if (child === place || (child.parentNode === parent && place && held.some((node) => child.contains(node)))) {
      place = child.nextSibling;
    } else {
      parent.insertBefore(child, place);
    }
  }
}

// Shows the banner with this id, or none.
function warn(id) {
  for (const banner of document.querySelectorAll(".banner")) banner.hidden = banner.id !== id;
  document.body.classList.toggle("cut-off", Boolean(id));
  if (id) document.title = "Out of date · Ray Serve status";
}

async function download(signal) {
  // fetch refuses an address with a password in it. The header asks for a 401 that opens no prompt.
  const url = location.origin + location.pathname + location.search;
  const reply = await fetch(url, { signal, headers: { Accept: "text/html", "X-Page-Refresh": "1" } });
  return { reply, page: new DOMParser().parseFromString(await reply.text(), "text/html") };
}

async function refresh() {
  clearTimeout(next);
  latest?.abort();
  const request = (latest = new AbortController());
  const timers = [setTimeout(warn, PATIENCE_MS, "no-answer"), setTimeout(() => request.abort(), GIVE_UP_MS)];
  const answer = await download(request.signal).catch(() => null);
  timers.forEach(clearTimeout);
  if (request !== latest) return;
  if (answer?.reply.status === 401) return warn("signed-out");

  const wanted = answer?.page.getElementById("page"); // a proxy's error page has none
  if (wanted) {
    if (answer.reply.redirected) return location.replace(answer.reply.url); // its links are relative to that
    patch(document.getElementById("page"), wanted);
    document.title = answer.page.title;
  }
  warn(wanted ? null : "no-answer");
  next = setTimeout(refresh, document.hidden ? HIDDEN_REFRESH_MS : REFRESH_MS);
}

document.addEventListener("input", ({ target }) => {
  if (!("live" in target.dataset)) return;
  const query = target.value ? `?${new URLSearchParams({ q: target.value })}` : "";
  history.replaceState(null, "", location.pathname + query);
  clearTimeout(next);
  next = setTimeout(refresh, TYPING_MS);
});
document.addEventListener("visibilitychange", () => document.hidden || refresh());
document.querySelector("#signed-out button").addEventListener("click", () => location.reload());
next = setTimeout(refresh, REFRESH_MS);
