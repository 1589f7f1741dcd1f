// Sends messages in order, each again and again under its one id until the server has stored it.
// Tabs share the queue and need no lock: each sends only its head, and the server stores an id once.

import { persist, post } from "../shared/api.js";
import { kept, markUsed, randomId } from "../shared/keep.js";

/** Emits "change" with an entry whose `state` is "sending", "stored" or "unsent". */
export const outbox = new EventTarget();

const announce = (entry) => outbox.dispatchEvent(new CustomEvent("change", { detail: entry }));
const entries = () => kept("outbox", (store) => store.getAll());

export const unstored = async (chat) => (await entries()).filter((entry) => entry.chat === chat);
export const discard = (entry) => kept("outbox", (store) => store.delete(entry.order));

/** Resolves once the message would survive a reload. `label` is that of the request's button which sent it. */
export async function send(chat, text, files = [], label = undefined) {
  const entry = { id: randomId(16), chat, text, files, choice: label && { label }, state: "sending" };
  entry.order = await kept("outbox", (store) => store.add(entry));
  markUsed(chat);
  announce(entry);
  drain();
}

let draining = Promise.resolve();

export function drain() {
  draining = draining.then(sendAll).catch(reportError);
}

async function sendAll() {
  for (;;) {
    const entry = (await entries()).find(({ state }) => state === "sending");
    if (!entry) return;
    try {
      const body = { id: entry.id, text: entry.text, files: await Promise.all(entry.files.map(encode)) };
      await persist(() => post(`/v1/conversations/${entry.chat}/messages`, body));
      entry.state = "stored";
    } catch (error) {
      Object.assign(entry, { state: "unsent", problem: error.message });
    }
    await (entry.state === "stored" ? discard(entry) : kept("outbox", (store) => store.put(entry)));
    announce(entry);
  }
}

function encode(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onerror = () => reject(new Error(`${file.name} could not be read.`));
    reader.onload = () => {
      const address = String(reader.result);
      const data = file.size ? address.slice(address.lastIndexOf(",") + 1) : "";
      resolve({ name: file.name, media_type: file.type || "application/octet-stream", data });
    };
    reader.readAsDataURL(file);
  });
}
