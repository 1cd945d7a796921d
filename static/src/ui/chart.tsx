import { useEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { compact, timeOfDay } from "../lib/format";

const height = 160;

export interface Series {
  label: string;
  values: (number | null)[];
}

interface Props {
  label: string;
  /** In seconds, ascending. */
  times: number[];
  series: Series[];
  spanSeconds: number;
  format: (value: number | null | undefined) => string;
}

/** Lines over time. The legend shows the latest values, or those under the pointer. */
export function Chart({ label, times, series, spanSeconds, format }: Props) {
  const canvas = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>();
  const [pointed, setPointed] = useState<number>();
  const lines = series.length;

  useEffect(() => {
    const element = canvas.current;
    if (!element) return;
    const made = new uPlot(options(element, lines, spanSeconds, setPointed), undefined, element);
    const resizer = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height }));
    resizer.observe(element);
    const scheme = matchMedia("(prefers-color-scheme: dark)");
    const repaint = () => made.redraw(false);
    const themeWatcher = new MutationObserver(repaint);
    scheme.addEventListener("change", repaint);
    themeWatcher.observe(document.documentElement, { attributeFilter: ["data-theme"] });
    plot.current = made;
    return () => {
      scheme.removeEventListener("change", repaint);
      themeWatcher.disconnect();
      resizer.disconnect();
      made.destroy();
    };
  }, [lines, spanSeconds]);

  useEffect(() => plot.current?.setData([times, ...series.map((line) => line.values)]));

  const pointedTime = pointed === undefined ? undefined : times[pointed];
  return (
    <figure class="chart">
      <figcaption>
        {series.map((line, index) => (
          <span key={line.label}>
            <i class={`swatch line-${index}`} />
            {line.label} <b>{format(line.values.at(pointed ?? -1))}</b>
          </span>
        ))}
        {pointedTime !== undefined && <span>at {timeOfDay(pointedTime * 1000)}</span>}
      </figcaption>
      <div ref={canvas} role="img" aria-label={label} />
    </figure>
  );
}

const wholeSteps = Array.from({ length: 12 }, (_, power) => [1, 2, 5].map((step) => step * 10 ** power)).flat();
const dashes = [undefined, [6, 3], [2, 3]];

function options(element: HTMLElement, lines: number, span: number, onPoint: (index?: number) => void): uPlot.Options {
  // Asked at each drawing, so that the chart follows the theme.
  const colourOf = (selector: string) => () =>
    getComputedStyle(element.parentElement?.querySelector(selector) ?? element).color;
  const axis = {
    stroke: colourOf("figcaption"),
    font: `12px ${getComputedStyle(element).fontFamily}`,
    ticks: { show: false },
  };
  const clock = (seconds: number) => timeOfDay(seconds * 1000).slice(0, span > 120 ? 5 : 8);
  return {
    width: element.clientWidth,
    height,
    legend: { show: false },
    cursor: { y: false, drag: { x: false }, points: { show: false } },
    hooks: { setCursor: [({ cursor }) => onPoint(cursor.idx ?? undefined)] },
    scales: {
      x: { range: (_plot, _first, last) => [last - span, last] },
      y: { range: (_plot, _least, most) => [0, Math.max(4, most * 1.1)] },
    },
    axes: [
      { ...axis, size: 28, space: 90, grid: { show: false }, values: (_plot, ticks) => ticks.map(clock) },
      {
        ...axis,
        size: 48,
        space: 20,
        incrs: wholeSteps,
        grid: { stroke: "#8883", width: 1 },
        values: (_plot, ticks) => ticks.map(compact),
      },
    ],
    series: [
      {},
      ...dashes.slice(0, lines).map((dash, index) => ({
        stroke: colourOf(`.line-${index}`),
        fill: index === 0 ? "#5b86e81f" : undefined,
        width: 2,
        dash,
        points: { show: false },
      })),
    ],
  };
}
