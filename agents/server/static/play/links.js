// A field with a link, and the button that copies it.

import { notify } from "../shared/notice.js";

export function offerLink(field, button, address) {
  field.value = new URL(address, location).href;
  field.onfocus = () => field.select();
  button.onclick = async () => {
    try {
      await navigator.clipboard.writeText(field.value);
      notify("Link copied");
    } catch {
      field.focus(); // Over plain HTTP, only the server's own machine has a clipboard.
      notify(document.execCommand("copy") ? "Link copied" : "Copy the selected link");
    }
  };
}
