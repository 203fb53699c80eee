// Text from a user or a model enters the page only as text nodes.
const byId = (id) => document.getElementById(id);
const form = document.querySelector("form");
let pending;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function tell(text, failed = false) {
  byId("status").textContent = text;
  byId("status").classList.toggle("failed", failed);
}

async function ask(text, check, signal) {
  const token = byId("token").value.trim();
  const reply = await fetch("summarize", {
    method: "POST",
    headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
    body: JSON.stringify({ documents: [text], check }),
    signal,
  }).catch(() => Promise.reject(new Error("The server does not answer.")));
  if (reply.ok) return (await reply.json()).summaries[0];
  if (reply.status === 401) {
    byId("login").hidden = false;
    byId("token").focus();
    throw new Error(token ? "That is not the server's token." : "This server needs its token.");
  }
  if (reply.status === 413) throw new Error("The document is too long for this server.");
  const message = await reply.json().then((body) => body.error.message, () => reply.statusText);
  if (!check || reply.status < 500) throw new Error(message);
  const unchecked = await ask(text, false, signal); // the judge may be all that is missing
  unchecked.warnings.push(`The summary could not be checked: ${message}`);
  return unchecked;
}

// The server counts characters, where a string's own index counts units of UTF-16.
function marked(text, sentences) {
  const characters = Array.from(text);
  const edges = new Set([0, characters.length, ...sentences.flatMap((it) => it.evidence.flat())]);
  return [...edges].sort((a, b) => a - b).map((start, place, sorted) => {
    const piece = characters.slice(start, sorted[place + 1]).join("");
    const restsOnIt = ({ evidence }) => evidence.some(([from, to]) => from <= start && start < to);
    const resting = sentences.filter(restsOnIt);
    return resting.length ? Object.assign(element("mark", "", piece), { resting }) : piece;
  });
}

function choose(sentence, button) {
  for (const other of byId("sentences").querySelectorAll("button")) {
    other.setAttribute("aria-pressed", other === button);
  }
  const source = byId("document");
  for (const mark of source.querySelectorAll("mark")) {
    mark.classList.toggle("chosen", mark.resting.includes(sentence));
  }
  const first = source.querySelector(".chosen");
  if (first) source.scrollTop = first.offsetTop - 40;
  return first;
}

function item(sentence) {
  const button = element("button", sentence.doubt ? "doubtful" : "", sentence.text);
  button.dir = "auto";
  if (sentence.doubt) button.append(element("small", "doubt", `Doubtful. ${sentence.doubt}.`));
  if (!sentence.evidence.length) button.append(element("small", "quiet", "No passage has its words."));
  button.onfocus = () => choose(sentence, button);
  button.onclick = () => choose(sentence, button)?.scrollIntoView({ block: "nearest" });
  return element("li", "", button);
}

function show({ prediction, problem, warnings, sentences = [], document: text = "" }) {
  const notes = problem ? [`The summary is missing or not whole (${problem}).`, ...warnings] : warnings;
  byId("summary").textContent = prediction || "The model wrote no summary.";
  byId("warnings").replaceChildren(...notes.map((note) => element("li", "", note)));
  byId("sentences").replaceChildren(...sentences.map(item));
  byId("document").replaceChildren(...marked(text, sentences));
  byId("checked").hidden = byId("source").hidden = !sentences.length;
  document.querySelector("main").hidden = false;

  const doubtful = sentences.filter((it) => it.doubt);
  const first = Math.max(0, sentences.indexOf(doubtful[0]));
  if (sentences.length) choose(sentences[first], byId("sentences").querySelectorAll("button")[first]);
  tell(sentences.length ? `Doubtful sentences: ${doubtful.length} of ${sentences.length}.` : "Done.");
  byId("result").focus();
}

form.onsubmit = async (event) => {
  event.preventDefault();
  pending?.abort();
  const { signal } = (pending = new AbortController());
  document.querySelector("main").hidden = true; // it is about another document
  tell("Summarising…");
  try {
    show(await ask(byId("given").value, true, signal));
  } catch (error) {
    if (!signal.aborted) tell(error.message, true);
  }
};

byId("given").onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
};
