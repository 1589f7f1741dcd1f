// A picture in the transcript, which opens at full size over the page.

import { button, h } from "../shared/dom.js";
import { dialog } from "../shared/widgets.js";

export function drawPicture(src, name, className) {
  const picture = h("img", { class: className, src, alt: name, loading: className === "thumbnail" && "lazy" });
  return button(picture, () => open(src, name), { class: "opens", title: name, "aria-haspopup": "dialog" });
}

function open(src, name) {
  const download = h("a", { class: "button", href: src, download: name }, "Download");
  dialog(name, h("img", { src, alt: name }), h("div", { class: "row" }, download)).classList.add("viewer");
}
