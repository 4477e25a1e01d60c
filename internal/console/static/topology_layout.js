// Places the nodes of a graph from left to right.
import { Graph, layout } from "./vendor/libraries.js";

/** @typedef {{x: number, y: number}} Point */
/** Corners are top left. @typedef {{width: number, height: number, corners: Map<string, Point>, paths: string[]}} Layout */

/** The size of .node in panels.css. */
const [WIDTH, HEIGHT] = [208, 96];

/** @param {Point[]} points @returns {string} a path that is level at each */
function curveThrough([first, ...rest]) {
  let [path, last] = [`M${first.x} ${first.y}`, first];
  for (const point of rest) {
    const middle = (last.x + point.x) / 2;
    path += `C${middle} ${last.y} ${middle} ${point.y} ${point.x} ${point.y}`;
    last = point;
  }
  return path;
}

/** @param {[string, string][]} edges @returns {Layout} with a path for each edge, in order */
export function layOut(edges) {
  if (edges.length === 0) return { width: 0, height: 0, corners: new Map(), paths: [] };
  const graph = new Graph().setGraph({ rankdir: "LR", nodesep: 20, ranksep: 56, marginx: 4, marginy: 4 });
  for (const id of edges.flat()) graph.setNode(id, { width: WIDTH, height: HEIGHT });
  for (const [from, to] of edges) graph.setEdge(from, to, {});
  layout(graph);
  /** @param {string} id @param {number} right @param {number} down */
  const near = (id, right, down) => ({ x: graph.node(id).x + right, y: graph.node(id).y + down });
  /** An edge has a point in each gap between columns, and one in each column that it passes. @param {Point[]} points */
  const pastColumns = (points) =>
    points.slice(1, -1).flatMap(({ x, y }, i) => (i % 2 ? [{ x: x - WIDTH / 2, y }, { x: x + WIDTH / 2, y }] : []));
  return {
    width: graph.graph().width,
    height: graph.graph().height,
    corners: new Map(graph.nodes().map((id) => [id, near(id, -WIDTH / 2, -HEIGHT / 2)])),
    paths: edges.map(([from, to]) => curveThrough([near(from, WIDTH / 2, 0), ...pastColumns(graph.edge(from, to).points), near(to, -WIDTH / 2, 0)])),
  };
}
