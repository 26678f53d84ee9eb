// Sends clicks in the framed page to the server, and shows the draft that comes back. The frame itself runs no script.

const form = document.getElementById("pointing");
const frame = form.querySelector("iframe");
let queue = Promise.resolve();
let waiting = 0;

function markPicks() {
  const page = frame.contentDocument;
  for (const element of page?.querySelectorAll("[data-picked]") ?? []) delete element.dataset.picked;
  for (const {dataset} of form.querySelectorAll("[data-number]")) {
    page?.querySelector(`[data-sitewright="${dataset.number}"]`)?.setAttribute("data-picked", "");
  }
}

/** Puts the new parts in place. What the user has typed since the form was sent stays, and so does the focus. */
function show(page, sent) {
  const focused = document.activeElement;
  const selection = [focused.selectionStart, focused.selectionEnd];
  const typed = [...form.querySelectorAll(".picks input")].filter(input => input.value !== sent.get(input.name));
  for (const part of form.querySelectorAll("[data-part]")) {
    const fresh = page.getElementById(part.id);
    if (!fresh.isEqualNode(part)) part.replaceWith(fresh);
  }
  for (const {id, value} of typed) Object.assign(document.getElementById(id) ?? {}, {value});
  if (!focused.isConnected) {
    const twin = document.getElementById(focused.id) ?? form.querySelector(".picks input, #suggest");
    twin?.focus({preventScroll: true});
    if (twin?.id === focused.id) twin.setSelectionRange?.(...selection);
  }
  const source = document.getElementById("sides").dataset.frame;
  if (frame.getAttribute("src") !== source) frame.src = source;
  markPicks();
}

async function send(deed, side) {
  const body = new URLSearchParams([...new FormData(form), ["do", deed]]);
  if (side) body.set("side", side);
  const response = await fetch(form.action, {method: "POST", body});
  if (!response.ok) return location.reload();
  if (deed === "type") form.elements.field.value = form.elements.value.value = "";
  show(new DOMParser().parseFromString(await response.text(), "text/html"), body);
}

/** One at a time and in order, however quickly the user clicks. */
function act(deed, side) {
  form.ariaBusy = ++waiting > 0;
  const offline = document.getElementById("offline");
  queue = queue
    .then(() => send(deed, side))
    .then(() => (offline.hidden = true), () => (offline.hidden = false))
    .finally(() => (form.ariaBusy = --waiting > 0));
}

function listen() {
  const page = frame.contentDocument;
  if (!page || page.URL === "about:blank" || page.isListenedTo) return;
  page.isListenedTo = true;
  const side = new URL(page.URL).pathname.split("/").at(-1);
  const pick = event => {
    event.preventDefault();
    const element = event.target.closest?.("[data-sitewright]:not(body)");
    if (!element) return;
    element.toggleAttribute("data-picked");
    act(`pick:${element.dataset.sitewright}`, side);
  };
  page.addEventListener("click", pick, true);
  page.addEventListener("keydown", event => {
    if (event.key === "Enter" || event.key === " ") pick(event);
    if (event.key === "Escape") form.querySelector(".picks input, #suggest").focus();
  }, true);
  frame.dataset.side = side;
  markPicks();
}

frame.addEventListener("load", listen);
if (frame.contentDocument?.readyState === "complete") listen();

form.addEventListener("change", ({target}) => target.closest(".picks") && act("look"));
form.addEventListener("submit", event => {
  const deed = event.submitter.value;
  if (deed === "save" || deed === "edit") return;
  event.preventDefault();
  act(deed);
});
