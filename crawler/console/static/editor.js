// Line numbers, errors as one types, and a try or a save without leaving the text.

const form = document.getElementById("editor");
const text = form.elements.text;
const results = document.getElementById("results");
const versions = [...form.querySelectorAll("input[type=hidden]")];
const draftKey = `draft ${form.action}`;
let isUnsaved = "unsaved" in form.dataset;
let timer;
let latest = 0;

function drawGutter() {
  const count = text.value.split("\n").length;
  const wrong = new Set([...results.querySelectorAll("[data-line]")].map(button => Number(button.dataset.line)));
  const numbers = document.createDocumentFragment();
  for (let line = 1; line <= count; line++) {
    numbers.append(Object.assign(document.createElement("div"), {textContent: line, className: wrong.has(line) ? "failed" : ""}));
  }
  document.getElementById("gutter").replaceChildren(numbers);
  text.rows = Math.max(count + 1, 12);
  text.scrollTop = 0;
  text.setAttribute("aria-invalid", wrong.size > 0);
}

// A draft is kept in the tab, and not on disk, since a password may have been typed into it.
function keepDraft() {
  isUnsaved = true;
  try {
    sessionStorage.setItem(draftKey, JSON.stringify({text: text.value, version: versions[0].value}));
  } catch {  // too large; leaving the page still asks first
    sessionStorage.removeItem(draftKey);
  }
}

function leave(address) {
  isUnsaved = false;
  sessionStorage.removeItem(draftKey);
  location.assign(address);
}

function restoreDraft() {
  const draft = JSON.parse(sessionStorage.getItem(draftKey));
  if (!draft || draft.text === text.value) return;
  text.value = draft.text;
  for (const input of versions) input.value = draft.version;  // so that an edit made since is a conflict
  isUnsaved = true;
  document.getElementById("restored").hidden = false;
}

const paragraph = (textContent, className = "") => Object.assign(document.createElement("p"), {textContent, className});
const failure = cause => paragraph(`${cause} Your text is kept here.`, "problems failed");

async function ask(deed) {
  if (text.readOnly) return;
  text.readOnly = deed === "save";  // what was typed meanwhile would be lost
  clearTimeout(timer);
  const turn = ++latest;
  const body = new URLSearchParams([...new FormData(form), ["do", deed], ["part", "results"]]);
  if (deed === "try") results.replaceChildren(paragraph("Fetching the page…"));
  let nodes;
  try {
    const response = await fetch(form.action, {method: "POST", body});
    if (response.status === 201) return leave(response.headers.get("Location"));
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const conflict = page.getElementById("conflict");
    if (conflict) {
      document.getElementById("conflict").replaceWith(conflict);
      conflict.scrollIntoView({block: "nearest"});
    }
    const cause = response.status === 401 ? "You are signed out." : page.getElementById("error")?.textContent;
    nodes = page.getElementById("problems") ? [...page.body.childNodes] : [failure(cause ?? "The console does not answer.")];
  } catch {
    nodes = [failure("The console does not answer.")];
  }
  if (turn !== latest) return;
  text.readOnly = false;
  results.replaceChildren(...nodes);
  drawGutter();
}

text.addEventListener("input", () => {
  keepDraft();
  drawGutter();
  clearTimeout(timer);
  timer = setTimeout(ask, 600, "check");
});

form.addEventListener("submit", event => {
  event.preventDefault();
  ask(event.submitter.value);
});

form.addEventListener("keydown", event => {
  const deed = (event.ctrlKey || event.metaKey) && {s: "save", Enter: "try"}[event.key];
  if (!deed) return;
  event.preventDefault();
  ask(deed);
});

form.addEventListener("click", ({target}) => {
  if ("drops" in target.dataset) return leave(form.action);
  if (!target.dataset.line) return;
  const lines = text.value.split("\n").slice(0, Number(target.dataset.line));
  const end = lines.join("\n").length;
  text.focus();
  text.setSelectionRange(end - lines.at(-1).length, end);
});

addEventListener("pageshow", () => (text.readOnly = false));
addEventListener("beforeunload", event => isUnsaved && event.preventDefault());
if (isUnsaved) keepDraft();
else restoreDraft();
drawGutter();
