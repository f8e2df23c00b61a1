// Moves between views without loading the page again.

export function go(address, { replace = false } = {}) {
  const isSame = new URL(address, location).href === location.href;
  history[replace || isSame ? "replaceState" : "pushState"](null, "", address);
  dispatchEvent(new PopStateEvent("popstate"));
}

export function followLinks(onChange) {
  addEventListener("popstate", onChange);
  addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='/']");
    if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
      event.preventDefault();
      go(link.href);
    }
  });
}
