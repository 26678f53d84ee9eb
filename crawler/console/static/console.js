// Keeps the parts of a page that are marked data-live up to date, and shows that a slow form is at work.

const parse = text => new DOMParser().parseFromString(text, "text/html");

const FOCUSABLE = "a[href], button, input, select, summary, [tabindex]";

/** Swaps a part for its new version, and keeps the focus and the tables' scrolling where they were. */
function swap(part, fresh) {
  const focused = part.contains(document.activeElement) ? document.activeElement : null;
  const place = [...part.querySelectorAll(FOCUSABLE)].indexOf(focused);
  const scrolled = [...part.querySelectorAll(".scrolls")].map(box => box.scrollLeft);
  const copy = document.importNode(fresh, true);
  part.replaceWith(copy);
  copy.querySelectorAll(".scrolls").forEach((box, index) => (box.scrollLeft = scrolled[index] ?? 0));
  if (focused) (document.getElementById(focused.id) ?? copy.querySelectorAll(FOCUSABLE)[place])?.focus({preventScroll: true});
}

const address = new URL(location);
if (address.searchParams.has("notice")) {
  address.searchParams.delete("notice");
  history.replaceState(null, "", address);
}

const drawn = new Map([...document.querySelectorAll("[data-live]")].map(part => [part.id, part.outerHTML]));
const isInUse = () => document.querySelector(":popover-open, form[data-sent]") || !getSelection().isCollapsed;

async function refresh() {
  const offline = document.getElementById("offline");
  try {
    const response = await fetch(address);
    offline.hidden = response.ok;
    const page = parse(await response.text());
    for (const [id, before] of drawn) {
      const fresh = page.getElementById(id);
      if (fresh && fresh.outerHTML !== before && !isInUse()) {
        drawn.set(id, fresh.outerHTML);
        swap(document.getElementById(id), fresh);
      }
    }
  } catch {
    offline.hidden = false;
  }
}

async function keepRefreshing() {
  for (;;) {
    await new Promise(resolve => setTimeout(resolve, document.querySelector("[data-live=busy]") ? 1000 : 4000));
    if (!document.hidden) await refresh();
  }
}

if (document.querySelector("[data-follows]")) keepRefreshing();

document.addEventListener("submit", event => {
  const {target: form, submitter: button} = event;
  if (event.defaultPrevented || form.method !== "post") return;
  if ("sent" in form.dataset) return event.preventDefault();
  form.dataset.sent = "";
  if (button?.dataset.busy) [button.dataset.label, button.textContent] = [button.textContent, button.dataset.busy];
});

addEventListener("pageshow", () => {  // Back brings a page as it was left
  for (const form of document.querySelectorAll("form[data-sent]")) delete form.dataset.sent;
  for (const button of document.querySelectorAll("[data-label]")) button.textContent = button.dataset.label;
});

// A kept page's styles and images cost requests to its site, so it is loaded only when asked for.
for (const details of document.querySelectorAll("details[data-frame]")) {
  details.addEventListener("toggle", () => (details.querySelector("iframe").src = details.dataset.frame), {once: true});
}
