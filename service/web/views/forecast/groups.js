// Stops grouped by rhythm: the elbow, the tree and each group's representative.

import { chart, plain } from "../../charts/chart.js";
import { seriesFigure } from "../../charts/series.js";
import { element, fill } from "../../lib/dom.js";
import { indexBy, pluck } from "../../lib/lists.js";
import { colour } from "../../lib/theme.js";
import { intervalName } from "../../lib/times.js";
import { capitalised, counted, decimal } from "../../lib/words.js";
import { card, columns, csvButton } from "../../parts/card.js";
import { stopLink } from "../../parts/marks.js";
import { numbers, table } from "../../parts/table.js";
import { getStored, groupTone, scope, withBreaks } from "./shared.js";

const HEIGHT = 260;
const COLUMNS = [
  { title: "Stop", field: "name", cell: stopLink },
  {
    title: "Group",
    field: "cluster",
    cell: (row) =>
      row.cluster === null ? capitalised(row.reason ?? row.status) : `Group ${row.cluster}`,
  },
  numbers("Riders a day", "riders_a_day"),
];

export function groupsPart() {
  const [row, elbowCard, treeCard, leadersCard, membersCard] = [
    columns("wide-last"),
    card(),
    card(),
    card(),
    card(),
  ];
  const [elbow, tree, gallery, leaders, members] = [
    chart(),
    chart(),
    element(".gallery"),
    [],
    table(),
  ];

  function show(found) {
    const drawn = found.clusters.map((cluster, index) =>
      (leaders[index] ??= chart()).show(leaderFigure(cluster, found.minutes)),
    );
    fill(gallery, drawn);
    return [
      leadersCard.show(
        {
          title: `${counted(found.k, "group")} of stops with a like rhythm`,
          about:
            `Grouped on ${scope(found)}. One busy stop represents each group; ` +
            `these are its latest entries per ${intervalName(found.minutes)}.`,
        },
        gallery,
      ),
      row.show(
        elbowCard.show(
          {
            title: "How many groups",
            about: "Past the elbow of this curve, another group explains little more.",
          },
          elbow.show(elbowFigure(found)),
        ),
        treeCard.show(
          {
            title: "The tree of likeness",
            about: "Stops that join low down are most alike. A leaf may hold several stops.",
          },
          tree.show(treeFigure(found)),
        ),
      ),
      membersCard.show(
        { title: "Every stop's group", actions: csvButton("the groups", () => found.stops) },
        members.show(COLUMNS, found.stops),
      ),
    ];
  }

  return { ask: () => getStored("clusters"), show };
}

function leaderFigure({ cluster, size, name, series }, minutes) {
  const lines = [{ field: "riders", label: "Entries", tone: groupTone(cluster) }];
  const label = `Entries at ${name}, the representative of group ${cluster}`;
  const caption = element(
    "figcaption",
    element(
      "h3",
      `Group ${cluster}`,
      element("span.soft.regular", ` · ${counted(size, "stop")}, represented by ${name}`),
    ),
  );
  return {
    ...seriesFigure({ label, rows: withBreaks(series, minutes), lines, minutes, height: 180 }),
    caption,
    legend: null,
  };
}

function elbowFigure({ elbow, k }) {
  const chosen = elbow.find((point) => point.k === k);
  const plot = () => ({
    data: [
      {
        x: pluck(elbow, "k"),
        y: pluck(elbow, "wcss"),
        text: elbow.map((point) => `${counted(point.k, "group")}: ${decimal(point.wcss)}`),
        hoverinfo: "text",
        mode: "lines+markers",
        line: { color: colour("faint"), width: 1.5 },
        marker: {
          size: elbow.map((point) => (point === chosen ? 12 : 6)),
          color: elbow.map((point) => colour(point === chosen ? "accent" : "faint")),
          opacity: 1,
        },
      },
    ],
    layout: {
      xaxis: { title: "Groups", dtick: Math.ceil(elbow.length / 12) },
      yaxis: { title: "Sum of squares within groups", rangemode: "tozero", nticks: 5 },
      annotations: chosen
        ? [
            {
              x: k,
              y: chosen.wcss,
              text: "Chosen",
              showarrow: false,
              xanchor: "left",
              xshift: 6,
              yshift: 14,
              font: { color: colour("accent"), weight: 600 },
            },
          ]
        : [],
    },
  });
  return { label: `The elbow curve, with ${counted(k, "group")} chosen`, height: HEIGHT, plot };
}

function treeFigure({ tree }) {
  const nodes = indexBy(tree, "id");
  function branches([cluster, members]) {
    const corners = members.flatMap((node) => {
      const [left, right] = node.children.map((id) => nodes.get(id));
      return left
        ? [
            [left.x, left.height],
            [left.x, node.height],
            [right.x, node.height],
            [right.x, right.height],
            [null, null],
          ]
        : [];
    });
    const line = { color: colour(cluster === null ? "faint" : groupTone(cluster)), width: 1.5 };
    return { x: pluck(corners, 0), y: pluck(corners, 1), mode: "lines", line, hoverinfo: "skip" };
  }
  const leaves = tree.filter((node) => !node.children.length);
  const tips = () => ({
    x: pluck(leaves, "x"),
    y: pluck(leaves, "height"),
    text: leaves.map((leaf) => plain(leaf.name ?? counted(leaf.size, "stop"))),
    mode: "markers",
    marker: {
      size: 5,
      color: leaves.map((leaf) =>
        colour(leaf.cluster === null ? "faint" : groupTone(leaf.cluster)),
      ),
    },
    hoverinfo: "text",
  });
  const groups = [...Map.groupBy(leaves, (leaf) => leaf.cluster)].filter(
    ([cluster]) => cluster !== null,
  );
  const plot = () => ({
    data: [...[...Map.groupBy(tree, (node) => node.cluster)].map(branches), tips()],
    layout: {
      xaxis: {
        title: "Group",
        tickvals: groups.map(([, members]) => (members[0].x + members.at(-1).x) / 2),
        ticktext: groups.map(([cluster]) => String(cluster)),
        range: [-1, leaves.length],
      },
      yaxis: { title: "Difference in rhythm", nticks: 5 },
    },
  });
  return { label: "The clustering tree of the stops", height: HEIGHT, plot };
}
