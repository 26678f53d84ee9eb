// Sends clicks in the framed page to the server, and shows the draft that comes back. The frame itself runs no script.

const form = document.getElementById("pointing");
const frame = form.querySelector("iframe");
let queue = Promise.resolve();
let waiting = 0;
let isShowing = false;

function markPicks() {
  const page = frame.contentDocument;
  for (const element of page?.querySelectorAll("[data-picked]") ?? []) delete element.dataset.picked;
  for (const {dataset} of form.querySelectorAll("[data-number]")) {
    page?.querySelector(`[data-sitewright="${dataset.number}"]`)?.setAttribute("data-picked", "");
  }
}

const valueOf = control => (control.type === "checkbox" ? (control.checked ? "on" : "") : control.value);
const nextLinkButton = () => document.getElementById("point-at-next");

/** Puts the new parts in place. What the user is typing stays, and so does the focus. */
function show(page) {
  const focused = document.activeElement;
  const selection = [focused.selectionStart, focused.selectionEnd];
  const isTyping = "unsent" in focused.dataset;
  const scrolled = form.querySelector(".scrolls")?.scrollTop;
  isShowing = true;
  for (const part of form.querySelectorAll("[data-part]")) {
    const fresh = page.getElementById(part.id);
    if (!fresh.isEqualNode(part)) part.replaceWith(fresh);
  }
  isShowing = false;
  form.querySelector(".scrolls")?.scrollTo({top: scrolled});
  if (!focused.isConnected) {
    const twin = document.getElementById(focused.id) ?? form.querySelector(".picks input, #suggest");
    twin?.focus({preventScroll: true});
    if (twin?.id === focused.id && selection[0] != null) {
      if (isTyping) twin.value = focused.value;
      twin.toggleAttribute("data-unsent", isTyping);
      twin.setSelectionRange(...selection);
    }
  }
  const source = document.getElementById("sides").dataset.frame;
  if (frame.getAttribute("src") !== source) frame.src = source;
  markPicks();
}

async function send(action) {
  const response = await fetch(form.action, {method: "POST", body: new URLSearchParams(action)});
  if (!response.ok) return location.reload();
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  // An answer that later actions have overtaken would undo on screen what they have just done.
  if (waiting === 1 || page.getElementById("error")) show(page);
}

/** One at a time and in order, however quickly the user clicks. */
function act(action) {
  form.ariaBusy = ++waiting > 0;
  const offline = document.getElementById("offline");
  queue = queue
    .then(() => send(action))
    .then(() => (offline.hidden = true), () => (offline.hidden = false))
    .finally(() => (form.ariaBusy = --waiting > 0));
}

function sendValue(control) {
  control.toggleAttribute("data-unsent", false);
  control.toggleAttribute("data-changed", true);  // so that its part is drawn anew even where the value is refused
  act({do: control.dataset.do, value: valueOf(control)});
}

function addTypedValue() {
  const name = document.getElementById("typed-name");
  const value = document.getElementById("typed-value");
  if (!value.value.trim()) return;
  act({do: `add:${name.value}`, value: value.value});
  name.value = "";
  value.value = "";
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
    const isNextLink = nextLinkButton()?.ariaPressed === "true";
    if (isNextLink) nextLinkButton().ariaPressed = false;
    else element.toggleAttribute("data-picked");
    act({do: `${isNextLink ? "next-link" : "pick"}:${element.dataset.sitewright}`, side});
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

form.addEventListener("input", ({target}) => {
  if (!target.dataset.do) return;
  if (target.type === "text") target.toggleAttribute("data-unsent", true);
  else sendValue(target);
});
form.addEventListener("focusout", ({target}) => !isShowing && "unsent" in target.dataset && sendValue(target));
form.addEventListener("click", ({target}) => {
  if (target === nextLinkButton()) target.ariaPressed = target.ariaPressed !== "true";
});
form.addEventListener("submit", event => {
  const {id, value: action} = event.submitter;
  const isFinish = action === "save" || action === "edit";
  if (isFinish && !waiting) return;
  event.preventDefault();
  if (isFinish) finishAfterChanges(id);
  else if ("unsent" in document.activeElement.dataset) sendValue(document.activeElement);
  else if (action === "add") addTypedValue();
  else act({do: action});
});

/** Unless they bring an error or a warning that the user has not seen. */
async function finishAfterChanges(id) {
  await queue;
  if (!form.querySelector("[role=alert]")) document.getElementById(id).click();
}
