// SPDX-License-Identifier: GPL-2.0-or-later
/* global ComparisonPage, ProfilePage, byId, loadData */

loadData().then((data) => {
  for (const part of document.querySelectorAll(`[data-for]:not([data-for="${data.kind}"])`)) part.remove();
  window.page = data.kind === "comparison" ? new ComparisonPage(data) : new ProfilePage(data);
  document.body.classList.remove("loading");
  window.page.readAddress();
  document.body.dataset.ready = Math.round(performance.now());
}).catch((error) => {
  byId("about").textContent = `This page could not be read: ${error.message}`;
});
