// The files of app/ come before this one, in one scope.
document.documentElement.classList.add("js");
restoreTheme();

addEventListener("DOMContentLoaded", () => {
  setUpTheme();
  setUpAges();
  setUpSearch();
  setUpTableList();
  setUpFilters();
  setUpSnippets();
  setUpCharts();
  setUpAnchors();
  setUpTree();
  setUpDiagrams();
});
