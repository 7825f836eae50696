"use strict";
// What came from the ledger or the reader enters the page as text nodes only.
const MOST_SHOWN = 50;
const SHORTEST_DIGEST = 4;
const byId = (id) => document.getElementById(id);
const input = byId("search");
let index = null;

function loaded() {
  index ??= JSON.parse(byId("index").textContent);
  return index;
}

const folded = (text) => text.normalize("NFC").toLowerCase();
const asRelease = (text) => folded(text).replace(/[-_.]+/g, "-").replace(/(.)@v(?=\d)/, "$1@");
const asHex = (bytes) => [...bytes].map((each) => each.charCodeAt(0).toString(16).padStart(2, "0")).join("");

// As people paste it: sha256:HEX, npm's sha512-BASE64, a line of a checksum file, a path or a URL.
function understood(word) {
  const encoded = word.match(/^sha(?:1|256|384|512)-((?:[\w+/]{4}){6,}(?:[\w+/]{2}==|[\w+/]{3}=)?)$/i);
  if (encoded && !/^[0-9a-f]+$|_/i.test(encoded[1])) word = asHex(atob(encoded[1]));
  word = word.replace(/^["'(*]+|["'),]+$/g, "");
  const text = folded(word);
  const digest = text.match(/(?:^|(?:sha|md|blake)\w*[:=-])([0-9a-f]+)$/)?.[1];
  let name = word.replace(/[?#].*/, "").split(/[/\\]/).pop();
  try { name = decodeURIComponent(name); } catch { /* A lone % is part of the name. */ }
  return {
    text,
    digest: digest?.length >= SHORTEST_DIGEST ? digest : null,
    name: name !== word && !word.startsWith("@") && name.includes(".") ? name : null,
    release: asRelease(text),
    isRelease: /^@?[^@]+@[^@]+$/.test(text),
  };
}

// A space may part two words, or lie inside one name.
function readingsOf(query) {
  const line = query.match(/^\w+ ?\((.+)\) ?= ?([0-9a-f]+)$/i) ?? query.match(/^([0-9a-f]{32,})\s+(.+)$/i);
  return (line ? [line.slice(1)] : [query.split(/\s+/), [query]]).map((words) => words.map(understood));
}

function fits(word, release, [name, digests, madeBy]) {
  const own = folded(name);
  if (own.includes(word.text) || (word.name && `/${own}`.endsWith(`/${folded(word.name)}`))) return true;
  if (word.digest && Object.values(digests).some((each) => each.startsWith(word.digest))) return true;
  if (word.isRelease ? release.key === word.release : release.key.includes(word.release)) return true;
  return madeBy.map((number) => release.makers[number]).some(({ commit, run, job }) =>
    (word.digest && folded(commit ?? "").startsWith(word.digest)) || [run, job].some((each) => each && folded(each) === word.text));
}

function hitsFor(readings) {
  return loaded().releases.flatMap((release) => {
    release.key ??= asRelease(release.release);
    const isHit = (file) => readings.some((words) => words.every((word) => fits(word, release, file)));
    return release.files.filter(isHit).map((file) => [release, file]);
  });
}

// Controls and direction overrides are spelt out, since by them one name can pass for another.
const spelt = (text) => text.replace(/(?! )[\p{C}\p{Z}]/gu, (each) => `\\u${each.codePointAt(0).toString(16).padStart(4, "0")}`);

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children.map((each) => (typeof each === "string" ? spelt(each) : each)));
  return made;
}

function badge(state, words = state) {
  const [tone, sign] = loaded().badges[state];
  return element("span", `badge ${tone}`, `${sign} ${words}`);
}

function card([release, [name, digests, madeBy, remarks, findings, isServed]]) {
  const facts = element("dl", "");
  const say = (term, ...parts) => parts[0] && facts.append(element("dt", "", term), element("dd", "", ...parts.flatMap((each) => [each, " "])));
  say("Release", element("b", "", release.release), badge(release.state), ...release.tags.map((tag) => element("span", "tag", tag)));
  say(isServed ? "Served" : "This file", ...findings.map(([state, words]) => badge(state, words)));
  if (isServed) say("Note", element("b", "", "This is what the host serves, not what the release should have there."));
  for (const remark of remarks) say("Note", element("b", "", remark));
  for (const [algorithm, digest] of Object.entries(digests)) say(algorithm, element("code", "", digest));
  for (const maker of madeBy.map((number) => release.makers[number])) {
    if (maker.attested) say("Attested", "published by this job, as its attestation says");
    say("Commit", maker.commit && element("code", "", maker.commit), maker.repository ? `in ${maker.repository}` : "");
    say("Run", maker.run && maker.run + (maker.attempt ? `, attempt ${maker.attempt}` : ""));
    say("Job", maker.job);
  }
  if (!(madeBy.length || isServed)) say("Commit", "No commit, run or job is recorded.");
  return element("div", "hit", element("h3", "name", name), facts);
}

function commandFor(words, query) {
  const [only] = words.length === 1 ? words : [];
  const subject = words.find((each) => each.digest)?.digest ?? only?.name ?? query;
  const quoted = /^[\w@%+=:,./-]+$/.test(subject) ? subject : `'${subject.replaceAll("'", `'"'"'`)}'`;
  return `ledger ${only?.isRelease && !only.name ? "list" : "show"} ${subject.startsWith("-") ? "-- " : ""}${quoted}`;
}

function search() {
  const query = input.value.trim();
  byId("results").hidden = !query;
  document.querySelector("main").hidden = Boolean(query);
  if (!query) return;
  const readings = readingsOf(query);
  const hits = hitsFor(readings);
  const count = `${hits.length ? hits.length.toLocaleString("en") : "No"} ${hits.length > 1 ? "files" : "file"}`;
  const cut = hits.length > MOST_SHOWN ? `; here are the first ${MOST_SHOWN}` : "";
  byId("tally").textContent = spelt(`${count} on this page for “${query}”${cut}`);
  byId("command").textContent = spelt(commandFor(readings.at(-1), query));
  byId("found").replaceChildren(...hits.slice(0, MOST_SHOWN).map(card));
  if (byId("results").getBoundingClientRect().top < 0) byId("results").scrollIntoView();
}

// A link must show its target, which a search may hide or a fold may hold.
document.addEventListener("click", (event) => {
  const target = event.target.closest("a")?.hash.slice(1);
  if (!target) return;
  input.value = "";
  search();
  byId(target).querySelector("article > details")?.setAttribute("open", "");
});
input.hidden = false;
input.addEventListener("input", search);
