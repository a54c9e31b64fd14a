import http from "node:http";
import { text } from "node:stream/consumers";

function selects(selector, { labels = {} }) {
  return (selector?.split(",") ?? [])
    .map((term) => term.split("="))
    .every(([key, value]) => key in labels && (value === undefined || labels[key] === value));
}

/**
 * A Cloud API that lists `project.objects`, two to a page, and records every change in `project.changes`.
 * `project.refusals` maps a method and path to a status.
 */
export function projectServer(project) {
  return http.createServer(async (request, response) => {
    const url = new URL(request.url, "http://loopback");
    const call = `${request.method} ${url.pathname.replace("/v1", "")}`;
    const body = await text(request);
    const answer = (status, value) => response.writeHead(status).end(JSON.stringify(value));
    if (request.headers.authorization !== `Bearer ${project.token}`)
      return answer(401, { error: { code: "unauthorized" } });
    if (call in project.refusals) return answer(project.refusals[call], { error: { code: "refused" } });
    const [, , kind, id] = url.pathname.split("/");
    if (request.method === "PUT")
      Object.assign(
        project.objects[kind].find((one) => `${one.id}` === id),
        JSON.parse(body),
      );
    if (request.method !== "GET") {
      project.changes.push(body ? [call, JSON.parse(body)] : [call]);
      return request.method === "DELETE" ? answer(204) : answer(200, {});
    }
    const page = Number(url.searchParams.get("page"));
    const all = (project.objects[kind] ?? []).filter((one) =>
      selects(url.searchParams.get("label_selector"), one),
    );
    const pagination = { next_page: all.length > 2 * page ? page + 1 : null };
    answer(200, { [kind]: all.slice(2 * page - 2, 2 * page), meta: { pagination } });
  });
}
