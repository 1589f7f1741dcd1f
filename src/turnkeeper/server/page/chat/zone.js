// Says so when reminders follow a time zone that the person has chosen, and that is not the browser's.

import { get, ZONE } from "../shared/api.js";
import { h, morph } from "../shared/dom.js";

export class ZoneNote {
  element = h("p", { class: "zone faint" });

  constructor() {
    this.refresh();
  }

  async refresh() {
    const { chosen } = await get("/ui/zone").catch(() => ({})); // the next refresh makes up for a failure
    if (chosen === undefined) return;
    const differs = chosen && canonical(chosen) !== canonical(ZONE);
    morph(this.element, differs && `Reminders follow ${chosen}, your /timezone, and not this browser's clock.`);
  }
}

/** One zone can have two names, such as Asia/Kolkata and Asia/Calcutta. */
function canonical(timeZone) {
  try {
    return new Intl.DateTimeFormat([], { timeZone }).resolvedOptions().timeZone;
  } catch {
    return timeZone; // this browser does not know it
  }
}
