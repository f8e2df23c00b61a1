// A field with a link, and the button that copies it.

import { notify } from "../shared/notice.js";

const THIS_MACHINE = /^(localhost|.+\.localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])$/;

/** A warning, if links that are made from this page's address lead nowhere on another machine. */
export function reachNote() {
  if (!THIS_MACHINE.test(location.hostname)) return "";
  return `This link works only on this machine. For another, run hexenv serve --host 0.0.0.0, and in
    the link replace ${location.hostname} with this machine's network address.`;
}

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
