// Keeps the parts of a page that are marked data-live up to date, and shows that a slow form is at work.

const parse = text => new DOMParser().parseFromString(text, "text/html");

const FOCUSABLE = "a[href], button, input, select, summary, [tabindex]";

/** What a control does. Rows change places, so its position says nothing. */
const purposeOf = control => control.id || control.href || `${control.form?.action} ${control.form && [...new FormData(control.form)]} ${control.textContent}`;

/** Swaps a part for its new version, and keeps the focus and the tables' scrolling where they were. */
function swap(part, fresh) {
  const focused = part.contains(document.activeElement) && purposeOf(document.activeElement);
  const scrolled = [...part.querySelectorAll(".scrolls")].map(box => box.scrollLeft);
  const copy = document.importNode(fresh, true);
  part.replaceWith(copy);
  copy.querySelectorAll(".scrolls").forEach((box, index) => (box.scrollLeft = scrolled[index] ?? 0));
  [...copy.querySelectorAll(FOCUSABLE)].find(control => purposeOf(control) === focused)?.focus({preventScroll: true});
}

// The console's pages are under a secret path. Storage, unlike a cookie, is kept apart by port, so it can lead there.
const home = document.getElementById("home")?.pathname;
if (home) localStorage.home = home;
if (document.querySelector("[data-may-be-signed-in]") && localStorage.home && !location.pathname.startsWith(localStorage.home)) {
  const page = `${location.pathname}/` === localStorage.home ? "" : location.pathname.slice(1);
  location.replace(localStorage.home + page + location.search);
}

const address = new URL(location);
if (address.searchParams.has("notice")) {
  address.searchParams.delete("notice");
  history.replaceState(null, "", address);
}

const follows = document.querySelector("[data-follows]");
const outdated = document.getElementById("outdated");
const firstVersion = document.getElementById("heading")?.dataset.version;
const drawn = new Map([...document.querySelectorAll("[data-live]")].map(part => [part.id, part.outerHTML]));
const isInUse = () => document.querySelector(":popover-open, form[data-sent]") || !getSelection().isCollapsed;

async function refresh() {
  const offline = document.getElementById("offline");
  try {
    const response = await fetch(follows.dataset.follows || address);
    offline.hidden = response.status < 500;
    document.getElementById("signed-out").hidden = response.status !== 401;
    const page = parse(await response.text());
    for (const [id, before] of drawn) {
      const fresh = page.getElementById(id);
      if (fresh && fresh.outerHTML !== before && !isInUse()) {
        drawn.set(id, fresh.outerHTML);
        swap(document.getElementById(id), fresh);
      }
    }
    if (outdated) outdated.hidden = document.getElementById("heading").dataset.version === firstVersion;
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

if (follows) {
  keepRefreshing();
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
}

document.getElementById("sign-out")?.addEventListener("submit", () => {
  sessionStorage.clear();
  localStorage.clear();
});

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

/** A framed page's pictures come at its site's pace. They are put in place as they do, with no reload. */
async function fillIn(frame) {
  const page = frame.contentDocument;
  if (!page || page.URL === "about:blank" || page.isFilledIn) return;
  page.isFilledIn = true;
  const source = new URL(page.URL);
  source.searchParams.set("more", "true");
  const looks = root => root.querySelectorAll("style, img, image, [style]");
  const shown = looks(page);
  for (let hasMore = true; hasMore && frame.contentDocument === page; ) {
    const response = await fetch(source).catch(() => null);
    const text = response?.ok && (await response.text());
    if (!text || frame.contentDocument !== page) return;
    looks(new frame.contentWindow.DOMParser().parseFromString(text, "text/html")).forEach((fresh, index) => {
      if (fresh.localName === "style" && shown[index].textContent !== fresh.textContent) shown[index].textContent = fresh.textContent;
      for (const name of ["src", "href", "style"]) {
        const value = fresh.getAttribute(name);
        if (value && value !== shown[index].getAttribute(name)) shown[index].setAttribute(name, value);
      }
    });
    hasMore = response.headers.get("Sitewright-More") === "true";
  }
}

for (const frame of document.querySelectorAll("iframe")) {
  frame.addEventListener("load", () => fillIn(frame));
  if (frame.contentDocument?.readyState === "complete") fillIn(frame);
}

// A kept page's styles and images cost requests to its site, so it is loaded only when asked for.
for (const details of document.querySelectorAll("details[data-frame]")) {
  details.addEventListener("toggle", () => (details.querySelector("iframe").src = details.dataset.frame), {once: true});
}
