// Fits a chart to a width. Vega can do that only for a single view, and only by squeezing it.
import * as vega from "vega";
import type { Surface } from "../protocol.ts";
import { applyTheme, LABEL_SIZE, PADDING, replaceInk, TITLE_SIZE } from "./theme.ts";
import { itemsOf, type Loose, layOut, marksOf, markTypeOf, type View } from "./view.ts";

/** Below this, legends go underneath. */
const NARROW = 520;
/** The least room for a category, whose label then stands on end, and the most that it can use. */
const LEAST_STEP = 12;
const MOST_STEP = 110;
/** With more, such as the days of a year, only some get a label. */
const MOST_LABELLED = 100;
/** The least room for a plot, and for a plot that has its own axes beside another. */
const LEAST_PLOT = 90;
const LEAST_COLUMN = 280;
/** The width of a plot that gives none. Only its ratio to the others matters. */
const USUAL_PLOT = 300;
const MOST_LAYOUTS = 4;

/** What only a layout can tell. */
interface Measures {
  /** The most categories on an x axis, and the widest of their labels. */
  categories: number;
  labelWidth: number;
  legendLabelWidth: number;
  /** What is to the left of the plots. */
  margin: number;
  facetColumns: number;
}

/** Lays the chart out, and then again with what that has shown, until it fills the width. */
export async function fit(json: string, surface: Surface) {
  let measures: Measures | undefined;
  let room = surface.width - 60;
  let previous = "";
  let result!: Awaited<ReturnType<typeof layOut>>;
  for (let count = 0; count < MOST_LAYOUTS; count++) {
    const spec = JSON.parse(json);
    const used = arrange(spec, surface, room, measures);
    const shape = JSON.stringify({ ...spec, data: null, datasets: null });
    if (shape === previous) break;
    previous = shape;
    result = await layOut(spec);
    const found = measure(result.view, surface);
    const slack = surface.width - rightEdge(result.view);
    // Wrapping has changed the number of columns since.
    measures = { ...found, facetColumns: (measures ?? found).facetColumns };
    if (slack < 0 || slack > 8) room = used + slack - 4;
  }
  return result;
}

/** Without what is above or below the plots, whose width does not follow theirs. */
function rightEdge(view: View) {
  const [frame] = (view.scenegraph() as Loose).root.items;
  const isApart = ({ role, items }: Loose) =>
    role === "title" || (role === "legend" && ["top", "bottom"].includes(items[0]?.orient));
  const marks: Loose[] = frame.items.filter((mark: Loose) => !isApart(mark));
  const right = Math.max(frame.width ?? 0, ...marks.map(({ bounds }) => bounds.x2));
  return Math.ceil(view.origin()[0] + right) + 2 * PADDING;
}

function measure(view: View, { theme }: Surface): Measures {
  const widest = (items: Loose[]) =>
    items.reduce((most, { text }) => Math.max(most, textWidth(text, theme.font, LABEL_SIZE)), 0);
  const measures = {
    categories: 0,
    labelWidth: 0,
    legendLabelWidth: widest(itemsOf(view, "legend-label")),
    margin: view.origin()[0],
    facetColumns: 1,
  };
  for (const axis of itemsOf(view, "axis")) {
    const scale = axis.context.scales[axis.datum.scale]?.value;
    const labels = axis.items.find((mark: Loose) => mark.role === "axis-label")?.items;
    if (!scale?.step || !labels || !["top", "bottom"].includes(axis.orient)) continue;
    measures.categories = Math.max(measures.categories, labels.length);
    measures.labelWidth = Math.max(measures.labelWidth, widest(labels));
  }
  for (const { mark } of marksOf(view).filter(({ mark }) => /cell$/.test(mark.name))) {
    const columns = new Set(mark.items.map(({ x }: Loose) => x)).size;
    measures.facetColumns = Math.max(measures.facetColumns, columns);
  }
  return measures;
}

const textWidth = (text: unknown, font: string, fontSize: number, fontWeight = 400): number =>
  (vega as Loose).textMetrics.width({ font, fontSize, fontWeight }, text);

/** Changes `spec` so that its plots share `room`. Returns what they take, which may differ. */
function arrange(spec: Loose, surface: Surface, room: number, measures?: Measures) {
  const { width } = surface;
  const { categories = 0, facetColumns = 1 } = measures ?? {};
  const least = Math.max(LEAST_PLOT, categories > MOST_LABELLED ? 0 : categories * LEAST_STEP);
  const plots = new Map<Loose, number>();

  /** Wraps what is side by side, and returns the width of its plots before they are scaled. */
  function reflow(part: Loose, available: number): number {
    const children: Loose[] | undefined = part.hconcat ?? part.vconcat ?? part.concat;
    if (children) {
      const wanted = part.vconcat ? 1 : Math.min(part.columns ?? children.length, children.length);
      // A narrow one, such as a marginal histogram, makes sense only beside its neighbour.
      const isJoined = children.some((child) => child.width < LEAST_PLOT);
      const columns = isJoined ? wanted : columnsFor(wanted, available, LEAST_COLUMN);
      if (columns < wanted) {
        delete part.hconcat;
        Object.assign(part, { concat: children, columns, align: "none" });
      }
      const widths = children.map((child) => reflow(child, available / columns));
      const firstRow = widths.slice(0, columns).reduce((sum, each) => sum + each, 0);
      return Math.max(firstRow, ...widths);
    }
    if (part.repeat) {
      let columns = part.repeat.column?.length ?? 1;
      if (Array.isArray(part.repeat)) {
        const wanted = Math.min(part.columns ?? part.repeat.length, part.repeat.length);
        columns = part.columns = columnsFor(wanted, available, LEAST_COLUMN);
      }
      return columns * reflow(part.spec, available / columns);
    }
    let columns = 1;
    if (isFaceted(part) && measures) {
      const each = categories ? least + 20 : least + 60;
      columns = columnsFor(facetColumns, available - measures.margin + 20, each);
      // Four make two rows of two, not three and one.
      columns = Math.ceil(facetColumns / Math.ceil(facetColumns / columns));
      if (columns < facetColumns && !wrapFacet(part, columns)) columns = facetColumns;
    }
    if (part.spec) return columns * reflow(part.spec, available / columns);
    const layers = layersOf(part);
    const given = layers.map((layer) => layer.width).find((each) => typeof each === "number");
    replaceInk(layers, surface);
    if (width < NARROW) layers.forEach(moveLegendsBelow);
    if (!given && !layers.some(usesWidth)) return 0;
    plots.set(part, given ?? USUAL_PLOT);
    return columns * (given ?? USUAL_PLOT);
  }

  const natural = reflow(spec, width);
  const widest = Math.max(...plots.values());
  const isRound = [...plots.keys()].every((plot) => layersOf(plot).some(isArc));
  let most = isRound ? USUAL_PLOT : Number.POSITIVE_INFINITY;
  if (categories && plots.size === 1) most = Math.max(USUAL_PLOT, categories * MOST_STEP);
  const plotWidth = Math.max(least, Math.min((room / natural) * widest, most));
  for (const [plot, own] of plots) {
    for (const layer of layersOf(plot)) delete layer.width;
    plot.width = Math.floor((own / widest) * plotWidth);
    if (plot.height === "container") delete plot.height;
  }

  // Altair gives every chart this height.
  if (spec.config?.view?.continuousHeight === 300) delete spec.config.view.continuousHeight;
  const height = isRound ? plotWidth * 0.85 : Math.min(Math.max(plotWidth * 0.75, 130), 280);
  const view = { continuousHeight: Math.round(height / 10) * 10 || 200 };
  applyTheme(spec, surface, { view, ...guides(width, plotWidth, measures) });
  wrapTitle(spec, surface);
  return (plotWidth / widest) * natural || room;
}

const columnsFor = (wanted: number, available: number, each: number) =>
  Math.max(1, Math.min(wanted, Math.floor(available / each)));

const layersOf = (plot: Loose): Loose[] => [plot, ...(plot.layer ?? []).flatMap(layersOf)];
const isArc = (layer: Loose) => markTypeOf(layer) === "arc";
const isFaceted = ({ facet, encoding }: Loose) => facet ?? encoding?.facet ?? encoding?.column;
const usesWidth = (layer: Loose) =>
  layer.encoding?.x ?? layer.encoding?.longitude ?? ["arc", "geoshape"].includes(markTypeOf(layer));

/** False for a grid of rows and columns, which cannot wrap. */
function wrapFacet(part: Loose, columns: number) {
  const { facet, encoding } = part;
  if ((facet ?? encoding).row) return false;
  if (facet) {
    Object.assign(part, { facet: facet.column ?? facet, columns });
  } else {
    encoding.facet = { ...(encoding.facet ?? encoding.column), columns };
    delete encoding.column;
    delete part.columns;
  }
  return true;
}

function moveLegendsBelow({ encoding }: Loose) {
  for (const channel of Object.values<Loose | null>(encoding ?? {})) {
    if (["left", "right"].includes(channel?.legend?.orient)) delete channel?.legend.orient;
  }
}

/** The `config` that keeps labels apart, and legends within the width. */
function guides(width: number, plotWidth: number, measures?: Measures): Loose {
  const { categories = 0, labelWidth = 0, legendLabelWidth = 100, margin = 60 } = measures ?? {};
  const step = plotWidth / categories;
  let labelAngle = 0;
  if (labelWidth + 4 > step) labelAngle = step < 2 * LABEL_SIZE ? -90 : -40;
  const labelLimit = width < NARROW ? 110 : 160;
  const labels = {
    axisXDiscrete: { labelAngle, labelLimit, labelOverlap: categories > MOST_LABELLED },
    headerColumn: { labelLimit: plotWidth + 10 },
    headerFacet: { labelLimit: plotWidth + 10 },
  };
  if (width >= NARROW) return labels;
  const available = width - margin - 2 * PADDING;
  const legend = {
    orient: "bottom",
    offset: 12,
    // An entry may be tapped.
    rowPadding: 8,
    columns: columnsFor(10, available, legendLabelWidth + 30),
    labelLimit: available - 30,
    titleLimit: available,
    layout: { bottom: { direction: "vertical" } },
  };
  return { ...labels, legend };
}

/** Vega would cut a long one short. */
function wrapTitle(spec: Loose, { width, theme }: Surface) {
  if (!spec.title) return;
  if (typeof spec.title === "string") spec.title = { text: spec.title };
  const { title, config } = spec;
  const wrapped = (text: string, size: number) => {
    const lines: string[] = [];
    for (const word of text.split(" ")) {
      const longer = `${lines.at(-1)} ${word}`;
      const fits = lines.length && textWidth(longer, theme.font, size, 600) < width - 3 * PADDING;
      if (fits) lines[lines.length - 1] = longer;
      else lines.push(word);
    }
    return lines;
  };
  const size = title.fontSize ?? config.title.fontSize ?? TITLE_SIZE;
  if (typeof title.text === "string") title.text = wrapped(title.text, size);
  if (typeof title.subtitle === "string") title.subtitle = wrapped(title.subtitle, LABEL_SIZE);
}
