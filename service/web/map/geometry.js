// From coordinates to a flat drawing, in kilometres.

import { largest, median, pluck, smallest } from "../lib/lists.js";

const KILOMETRES_PER_DEGREE = 111.2;
const STRAY_DISTANCES = 25; // Times the median stop's distance from the centre.
const MOST_STOPS_ON_A_LINE = 400;

export const isLocated = (stop) => Number.isFinite(stop.lat) && Number.isFinite(stop.lon);

/** A function from a stop to `{ x, y }`, east and north of the median stop. */
export function projection(stops) {
  const [lat, lon] = [median(pluck(stops, "lat")), median(pluck(stops, "lon"))];
  const squeeze = Math.cos((lat * Math.PI) / 180);
  return (stop) => ({
    x: (stop.lon - lon) * KILOMETRES_PER_DEGREE * squeeze,
    y: (stop.lat - lat) * KILOMETRES_PER_DEGREE,
  });
}

/** The centre and scale that fit the points in a box. A misplaced stop does not shrink the city. */
export function fitted(points, width, height) {
  const distances = points.map(({ x, y }) => Math.hypot(x, y));
  const reach = STRAY_DISTANCES * median(distances) || Infinity;
  const kept = points.filter((_, index) => distances[index] <= reach);
  const [xs, ys] = [pluck(kept, "x"), pluck(kept, "y")];
  const spread = (values) => Math.max(largest(values) - smallest(values), 1);
  const perPixel = 1.16 * Math.max(spread(xs) / width, spread(ys) / height);
  const middle = (values) => (largest(values) + smallest(values)) / 2;
  return { x: middle(xs), y: middle(ys), perPixel };
}

/** Pairs of points that sketch each line. The stops' order is unknown, so neighbours are joined. */
export function lineSegments(points) {
  const memberships = points.flatMap((point) =>
    (point.lines ?? []).map((line) => ({ line, point })),
  );
  return [...Map.groupBy(memberships, ({ line }) => line).values()]
    .filter((members) => members.length <= MOST_STOPS_ON_A_LINE)
    .flatMap((members) => spanningTree(pluck(members, "point")));
}

/** Prim's algorithm. */
function spanningTree([first, ...others]) {
  const outside = others.map((point) => ({ point, nearest: null, distance: Infinity }));
  const segments = [];
  let joined = first;
  while (outside.length) {
    let best = 0;
    outside.forEach((entry, index) => {
      const distance = Math.hypot(entry.point.x - joined.x, entry.point.y - joined.y);
      if (distance < entry.distance) Object.assign(entry, { nearest: joined, distance });
      if (entry.distance < outside[best].distance) best = index;
    });
    const [{ point, nearest }] = outside.splice(best, 1);
    segments.push([nearest, point]);
    joined = point;
  }
  return segments;
}
