// Draws each chart when it gets room, as when its <details> opens, and again when that room changes.
// A colour such as "--blue" is looked up in the page's style, which is dark or light.
{
  const BAR_PIXELS = 15;
  const style = getComputedStyle(document.documentElement);
  const painted = (value) => {
    if (Array.isArray(value)) return value.map(painted);
    return String(value).startsWith("--") ? style.getPropertyValue(value).trim() : value;
  };
  const draw = (chart) => {
    const { clientWidth: width, clientHeight: height } = chart;
    if (!width || chart.closest("details:not([open])")) return;
    const { data, layout } = JSON.parse(chart.dataset.figure, (key, value) =>
      key.includes("color") ? painted(value) : value,
    );
    // Beside long names the rows are tall, and the bars should stay slim.
    if (data[0].type === "bar") data[0].width = (BAR_PIXELS * data[0].y.length) / height;
    Plotly.react(chart, data, { ...layout, width, height }, { displayModeBar: false });
  };
  const charts = document.querySelectorAll(".chart");
  const observer = new ResizeObserver((changes) => changes.forEach(({ target }) => draw(target)));
  charts.forEach((chart) => observer.observe(chart));
  // Closed <details> may keep their contents' size, and then opening them changes none.
  addEventListener("toggle", ({ target }) => target.querySelectorAll(".chart").forEach(draw), true);
  for (const medium of ["(prefers-color-scheme: dark)", "print"]) {
    matchMedia(medium).addEventListener("change", () => charts.forEach(draw));
  }
}
