/** What servers use on the internet: downloads and name service. */
import dgram from "node:dgram";
import { createReadStream, statSync } from "node:fs";
import http from "node:http";
import path from "node:path";
import {
  ECHO_PORT,
  HETZNER_RESOLVERS,
  KNOWN_NAME,
  PRIVATE_REGISTRY,
  RESOLVERS,
  ROBOT_NAME,
  SERVICES,
  SERVICES_IPV6,
} from "../addresses";

/** `pace` may change later. */
export function serveDownloads(root: string, pace: { downloadSeconds: number }): void {
  const serve: http.RequestListener = (request, response) => {
    const file = path.join(
      root,
      path.normalize(decodeURIComponent(new URL(request.url ?? "", "http://lab").pathname)),
    );
    const stats = statSync(file, { throwIfNoEntry: false });
    if (!stats?.isFile()) return void response.writeHead(404).end();
    const type = file.includes("/manifests/")
      ? "application/vnd.oci.image.manifest.v1+json"
      : "application/octet-stream";
    response.writeHead(200, { "content-type": type, "content-length": stats.size });
    if (request.method === "HEAD") response.end();
    else
      setTimeout(
        () => createReadStream(file).pipe(response),
        file.endsWith("/k3s") ? pace.downloadSeconds * 1000 : 0,
      );
  };
  http.createServer(serve).listen(80, SERVICES);
  const login = `Basic ${btoa(`${PRIVATE_REGISTRY.username}:${PRIVATE_REGISTRY.password}`)}`;
  http
    .createServer((request, response) => {
      if (request.headers.authorization !== login)
        return void response.writeHead(401, { "www-authenticate": 'Basic realm="lab"' }).end();
      serve(Object.assign(request, { url: request.url?.replace("/v2/private/", "/v2/library/") }), response);
    })
    .listen(Number(PRIVATE_REGISTRY.host.split(":")[1]), SERVICES);
  // Tells a client the address that it is seen from.
  const echo: http.RequestListener = (request, response) => response.end(request.socket.remoteAddress);
  http.createServer(echo).listen(80, SERVICES_IPV6);
  http.createServer(echo).listen(ECHO_PORT, SERVICES);
}

/** Answers one question (RFC 1035): the lab's services for its two names, and "no such name" for any other. */
function answer(query: Buffer): Buffer {
  const HEADER = 12;
  const nameEnd = query.indexOf(0, HEADER);
  const encode = (name: string): Buffer =>
    Buffer.concat(name.split(".").map((label) => Buffer.from([label.length, ...Buffer.from(label)])));
  const known = [KNOWN_NAME, ROBOT_NAME].some((name) => query.subarray(HEADER, nameEnd).equals(encode(name)));
  const found = known && query.readUInt16BE(nameEnd + 1) === 1;
  const header = [...query.subarray(0, 2), 0x81, known ? 0x80 : 0x83, 0, 1, 0, found ? 1 : 0, 0, 0, 0, 0];
  const record = [0xc0, HEADER, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4, ...SERVICES.split(".").map(Number)];
  return Buffer.from([...header, ...query.subarray(HEADER, nameEnd + 5), ...(found ? record : [])]);
}

export function serveNames(): void {
  for (const address of [...RESOLVERS, ...HETZNER_RESOLVERS]) {
    const socket = dgram.createSocket("udp4", (query, sender) =>
      socket.send(answer(query), sender.port, sender.address, () => undefined),
    );
    socket.bind(53, address);
  }
}
