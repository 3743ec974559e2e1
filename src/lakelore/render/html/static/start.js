// The files of app/ are concatenated before this one, and share its scope.
document.documentElement.classList.add("js");
restoreTheme();

addEventListener("DOMContentLoaded", () => {
  setUpTheme();
  setUpAges();
  setUpLongText();
  setUpSearch();
  setUpTableList();
  setUpFilters();
  setUpSnippets();
  setUpCharts();
  setUpPlace();
  setUpAnchors();
  setUpTree();
  setUpDiagrams();
});
