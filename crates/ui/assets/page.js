// Shows the view that the address names. Views are HTML that the server has drawn: they are
// fetched while it runs, and otherwise taken from the templates of an exported file.
"use strict";

const LEAST_PAUSE_MS = 1000;
const LEAST_DRAG_PX = 6;

const root = document.getElementById("root");
const tip = document.getElementById("tip");
const band = document.getElementById("band");
const notice = document.getElementById("notice");
const token = new URLSearchParams(location.search).get("token");

/** The document with the exported views, if there is no server to ask. */
let saved = document.body.dataset.source === "file" ? document : null;
let shown = { route: null, html: null };
let requests = 0;
let underWay;
let timer;
let drag = null;

function route() {
  const [path, query] = location.hash.slice(1).split("?");
  return { path: path || "overview", query: new URLSearchParams(query) };
}

function ask(path, query = new URLSearchParams()) {
  if (token) query.set("token", token);
  return fetch(`${path}?${query}`);
}

async function textOf(response) {
  if (!response.ok) throw new Error(await response.text());
  return response.text();
}

function savedView(path) {
  const views = [...saved.querySelectorAll("template")];
  const named = (name) => views.find((view) => view.dataset.view === name);
  return (named(path) ?? named("missing")).innerHTML;
}

function say(text) {
  notice.textContent = text;
  notice.hidden = !text;
}

/** Replaces the view. If it is the same one, what the reader has scrolled or focused stays so. */
function place(html) {
  const isSame = shown.route === location.hash;
  if (isSame && (html === shown.html || drag || !getSelection().isCollapsed)) return;
  const kept = [...root.querySelectorAll("[data-keep]")].map((part) => [
    part.dataset.keep,
    { scrollLeft: part.scrollLeft, scrollTop: part.scrollTop },
  ]);
  const links = () => [...root.querySelectorAll("a, button")];
  const focused = links().indexOf(document.activeElement);
  const isNewPath = shown.route?.split("?")[0] !== location.hash.split("?")[0];
  root.innerHTML = html;
  if (isNewPath) {
    // A long graph opens at the stage that matters most.
    const stage = root.querySelector(".node.running, .node.failed") ?? root.querySelector("a.node");
    stage?.scrollIntoView({ block: "nearest", inline: "center" });
    scrollTo(0, 0);
  } else {
    const states = new Map(kept);
    for (const part of root.querySelectorAll("[data-keep]")) {
      Object.assign(part, states.get(part.dataset.keep));
    }
    links()[focused]?.focus({ preventScroll: true });
  }
  if (!isSame) tip.hidden = true;
  shown = { route: location.hash, html };
  root.dataset.view = route().path;
  document.title = root.querySelector("header").dataset.title;
}

async function refresh() {
  clearTimeout(timer);
  const [request, began, { path, query }] = [++requests, performance.now(), route()];
  if (saved) return place(savedView(path));
  query.set("view", path);
  query.set("width", root.clientWidth);
  const answer = ask("view", query).then(textOf).catch((error) => error);
  underWay = Promise.all([underWay, answer]).then(() => {});
  const outcome = await answer;
  if (request !== requests) return;
  if (outcome instanceof TypeError) say("The server does not answer. This is what it last showed.");
  else if (outcome instanceof Error) say(outcome.message);
  else {
    say("");
    place(outcome);
  }
  if (document.body.dataset.source === "live" && !document.hidden) {
    // A view that is costly to draw is asked for less often, as the job needs those cores.
    timer = setTimeout(refresh, Math.max(LEAST_PAUSE_MS, 5 * (performance.now() - began)));
  }
}

/** The server answers this with its export as the program ends, so the page outlives it. */
async function awaitTheEnd() {
  while (!saved) {
    const html = await ask("last").then(textOf).catch(() => "");
    if (html) {
      // Its styles are left out, since their nonce is not this document's.
      const views = html.slice(html.indexOf("<template"), html.lastIndexOf("</template>"));
      const holder = document.createElement("template");
      holder.innerHTML = views;
      saved = Object.assign(holder.content, { html });
      document.body.dataset.source = "ended";
      say("");
      getSelection().removeAllRanges();
      drag = null;
      band.hidden = true;
      refresh();
      await underWay;
      await ask("leave").catch(() => {});
    } else {
      await new Promise((resume) => setTimeout(resume, 5 * LEAST_PAUSE_MS));
    }
  }
}

async function save() {
  const html = saved?.html ?? (await ask("export").then(textOf));
  const href = URL.createObjectURL(new Blob([html], { type: "text/html" }));
  Object.assign(document.createElement("a"), { href, download: "firesteel.html" }).click();
}

function showTip(event) {
  const text = !drag && event.target.closest?.("[data-tip]")?.dataset.tip;
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  const beside = (at, size, room) => Math.max(4, at + size + 20 > room ? at - size - 12 : at + 14);
  tip.style.left = `${beside(event.clientX, tip.offsetWidth, root.clientWidth)}px`;
  tip.style.top = `${beside(event.clientY, tip.offsetHeight, innerHeight)}px`;
}

function beginDrag(event) {
  const area = !saved && event.button === 0 && event.target.closest(".chart")?.querySelector(".zoom");
  if (!area) return;
  event.preventDefault();
  drag = { box: area.getBoundingClientRect(), span: area.dataset, x: event.clientX };
}

/** The left and right end of the drag, within the plot. */
function dragged(event) {
  const within = (x) => Math.min(Math.max(x, drag.box.left), drag.box.right);
  return [within(drag.x), within(event.clientX)].sort((a, b) => a - b);
}

function moveDrag(event) {
  if (!drag) return;
  const [left, right] = dragged(event);
  band.hidden = right - left < LEAST_DRAG_PX;
  const sides = { left, width: right - left, top: drag.box.top, height: drag.box.height };
  for (const [side, pixels] of Object.entries(sides)) band.style[side] = `${pixels}px`;
}

function endDrag(event) {
  if (drag && !band.hidden) {
    const [from, to] = [Number(drag.span.from), Number(drag.span.to)];
    const time = (x) => Math.round(from + ((x - drag.box.left) / drag.box.width) * (to - from));
    const [{ path, query }, [left, right]] = [route(), dragged(event)];
    query.set("from", time(left));
    query.set("to", time(right));
    location.hash = `${path}?${query}`;
  }
  drag = null;
  band.hidden = true;
}

addEventListener("hashchange", refresh);
addEventListener("resize", () => {
  clearTimeout(timer);
  timer = setTimeout(refresh, 150);
});
document.addEventListener("visibilitychange", () => document.hidden || refresh());
addEventListener("mousemove", showTip);
addEventListener("mousemove", moveDrag);
addEventListener("mousedown", beginDrag);
addEventListener("mouseup", endDrag);
addEventListener("click", (event) => {
  if (event.target.closest(".save")) save().catch((error) => say(error.message));
});

refresh();
if (document.body.dataset.source === "live") awaitTheEnd();
