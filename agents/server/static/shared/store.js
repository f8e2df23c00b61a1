// What the browser remembers. Where its storage is off or full, that lasts until a reload.

const PREFIX = "hexenv:";

function store(area) {
  const unsaved = new Map();
  return {
    read(key, fallback = null) {
      try {
        return unsaved.get(key) ?? JSON.parse(window[area].getItem(PREFIX + key)) ?? fallback;
      } catch {
        return fallback;
      }
    },
    keys() {
      try {
        const own = Object.keys(window[area]).filter((key) => key.startsWith(PREFIX));
        return [...own.map((key) => key.slice(PREFIX.length)), ...unsaved.keys()];
      } catch {
        return [...unsaved.keys()];
      }
    },
    write(key, value) {
      try {
        window[area].removeItem(PREFIX + key); // If the new value does not fit, the old must go.
        window[area].setItem(PREFIX + key, JSON.stringify(value));
        unsaved.delete(key);
      } catch {
        unsaved.set(key, value);
      }
    },
  };
}

export const forGood = store("localStorage");
export const forThisTab = store("sessionStorage");

export function rememberToggle(checkbox, key, onChange) {
  checkbox.checked = forGood.read(key, true);
  checkbox.onchange = () => {
    forGood.write(key, checkbox.checked);
    onChange();
  };
}
