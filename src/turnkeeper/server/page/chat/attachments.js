// The files of the message being written: picked, pasted or dropped.

import { server } from "../shared/api.js";
import { h, morph } from "../shared/dom.js";
import { kept } from "../shared/keep.js";
import { icon, iconButton } from "../shared/widgets.js";
import { size } from "../shared/words.js";

export const fileLabel = (file) => [
  icon("file"),
  h("span", { class: "clip" }, file.name),
  h("span", { class: "faint" }, file.size === null ? "no longer kept" : size(file.size)),
];

export class Attachments {
  files = [];
  element = h("div", { class: "files row" });

  constructor(chat, complain) {
    this.chat = chat;
    this.complain = complain;
    const input = h("input", { type: "file", multiple: true, hidden: true });
    input.onchange = () => {
      this.#add([...input.files]);
      input.value = "";
    };
    this.picker = [input, iconButton("plus", "Attach files", () => input.click())];
    kept("files", (store) => store.get(chat)).then((files) => files && this.set([...files, ...this.files]));
  }

  paste(event) {
    const { files, types } = event.clipboardData;
    // A spreadsheet's cells come as text and as a picture of it.
    if (!files.length || (types.includes("text/plain") && types.includes("text/html"))) return;
    event.preventDefault();
    this.#add([...files]);
  }

  acceptDrops(area) {
    area.ondragover =
      area.ondragleave =
      area.ondrop =
        (event) => {
          if (!event.dataTransfer.types.includes("Files")) return;
          event.preventDefault();
          area.classList.toggle("dropping", event.type === "dragover");
          if (event.type === "drop") this.#add([...event.dataTransfer.files]);
        };
  }

  set(files) {
    this.files = files;
    const chip = (file) => {
      const remove = () => this.set(this.files.filter((other) => other !== file));
      const cross = iconButton("close", `Remove ${file.name}`, remove, { class: "quiet small" });
      return h("span", { class: "file" }, fileLabel(file), cross);
    };
    morph(this.element, files.map(chip));
    return kept("files", (store) => (files.length ? store.put(files, this.chat) : store.delete(this.chat))).catch(
      (error) => this.complain(`The browser could not keep these files: ${error.message}`),
    );
  }

  #add(offered) {
    const files = [...this.files];
    const refusals = [];
    for (const file of offered) {
      const reason = overLimit([...files, file]);
      if (reason) refusals.push(`${file.name} (${size(file.size)}) was not attached: ${reason}.`);
      else files.push(file);
    }
    this.complain(refusals.length > 1 ? `${refusals[0]} Nor were ${refusals.length - 1} more.` : refusals.join(""));
    this.set(files);
  }
}

function overLimit(files) {
  const { files: count, file_bytes: bytes } = server.limits;
  if (files.length > count) return `a message holds ${count} files at most`;
  return files.reduce((sum, file) => sum + file.size, 0) > bytes && `a message holds ${size(bytes)} of files at most`;
}
