// On a phone the sidebar is a drawer, which a button in each view's bar opens.

import { iconButton } from "../shared/widgets.js";

const sidebar = document.getElementById("sidebar");
const narrow = matchMedia("(max-width: 760px)");

export const menuButton = iconButton("menu", "Menu", () => setDrawer(true), { id: "menu", "aria-controls": "sidebar" });

function setDrawer(open) {
  const was = document.body.classList.contains("drawer");
  document.body.classList.toggle("drawer", open);
  document.querySelector("main").inert = open;
  menuButton.ariaExpanded = open;
  if (open !== was) (open ? sidebar.querySelector("a") : menuButton).focus();
}

export const openDrawer = () => setDrawer(narrow.matches);
export const closeDrawer = () => setDrawer(false);

document.getElementById("scrim").onclick = closeDrawer;
sidebar.onclick = ({ target }) => {
  if (target instanceof Element && target.closest("a")) closeDrawer();
};
sidebar.onkeydown = ({ key }) => void (key === "Escape" && closeDrawer());
narrow.onchange = closeDrawer;
