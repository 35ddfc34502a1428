// The network's stops. One that was never described goes by its id.

import { getShared } from "./api.js";

export async function getStops() {
  const stops = await getShared("stops");
  return stops.map((stop) => ({ ...stop, name: stop.name ?? stop.stop }));
}
