// The button that does what /retry does, for a conversation of any channel.

import { post } from "./api.js";
import { button } from "./dom.js";
import { once, orToast, toast } from "./widgets.js";

export function retryButton(conversation, refresh, attributes = {}) {
  async function retry() {
    toast((await post(`/ui/conversations/${conversation}/retry`)).said);
    await refresh();
  }
  return button("Retry", orToast(once(retry)), attributes);
}
