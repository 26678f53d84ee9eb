// Line numbers, errors as one types, and a try without leaving the text.

const form = document.getElementById("editor");
const text = form.elements.text;
const results = document.getElementById("results");
let isUnsaved = "unsaved" in form.dataset;
let timer, latest = 0;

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

async function ask(deed) {
  clearTimeout(timer);
  const turn = ++latest;
  const body = new URLSearchParams([...new FormData(form), ["do", deed], ["part", "results"]]);
  if (deed === "try") results.replaceChildren(Object.assign(document.createElement("p"), {textContent: "Fetching the page…"}));
  let nodes;
  try {
    const response = await fetch(form.action, {method: "POST", body});
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    nodes = response.ok ? [...page.body.childNodes] : [page.getElementById("error") ?? "Sign in again, in another tab."];
  } catch {
    nodes = ["The console does not answer."];
  }
  if (turn !== latest) return;
  results.replaceChildren(...nodes);
  drawGutter();
}

text.addEventListener("input", () => {
  isUnsaved = true;
  drawGutter();
  clearTimeout(timer);
  timer = setTimeout(ask, 600, "check");
});

form.addEventListener("submit", event => {
  if (event.submitter.value === "try") {
    event.preventDefault();
    ask("try");
  } else {
    isUnsaved = false;
  }
});

form.addEventListener("keydown", event => {
  const deed = (event.ctrlKey || event.metaKey) && {s: "save", Enter: "try"}[event.key];
  if (!deed) return;
  event.preventDefault();
  form.requestSubmit(form.querySelector(`button[value=${deed}]`));
});

results.addEventListener("click", ({target}) => {
  if (!target.dataset.line) return;
  const lines = text.value.split("\n").slice(0, Number(target.dataset.line));
  const end = lines.join("\n").length;
  text.focus();
  text.setSelectionRange(end - lines.at(-1).length, end);
});

addEventListener("beforeunload", event => isUnsaved && event.preventDefault());
drawGutter();
