const THEME_KEY = "lakelore-theme";

function restoreTheme() {
  try {
    document.documentElement.dataset.theme = localStorage.getItem(THEME_KEY) ?? "";
  } catch {
    // Storage may be forbidden. The system's theme applies.
  }
}

function setUpTheme() {
  document.querySelector("button.theme").addEventListener("click", () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const next = (document.documentElement.dataset.theme || system) === "dark" ? "light" : "dark";
    document.documentElement.dataset.theme = next;
    try {
      localStorage.setItem(THEME_KEY, next === system ? "" : next);
    } catch {
      // The choice lasts for this page.
    }
  });
}
