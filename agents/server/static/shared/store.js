// What the browser remembers. Where its storage is off or full, that lasts until a reload.

function store(area) {
  const unsaved = new Map();
  return {
    read(key, fallback = null) {
      try {
        return unsaved.get(key) ?? JSON.parse(window[area].getItem(`hexenv:${key}`)) ?? fallback;
      } catch {
        return fallback;
      }
    },
    write(key, value) {
      try {
        window[area].removeItem(`hexenv:${key}`); // If the new value does not fit, the old must go.
        window[area].setItem(`hexenv:${key}`, JSON.stringify(value));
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
