/** The snapshots in S3, read from this machine: they matter most when no control plane is left to ask. */
import { AwsClient } from "aws4fetch";
import { XMLParser } from "fast-xml-parser";
import pLimit from "p-limit";
import { z } from "zod";
import { DEFAULT_REGION } from "../../checks/bucket";
import { TIMEOUT_SECONDS } from "../../checks/request";
import type { Credentials } from "../../cluster/inventory";

type Backups = NonNullable<Credentials["backups"]>;

export interface Stored {
  name: string;
  bytes: number;
  /** In seconds since 1970. */
  time: number;
  tokenHash: string | null;
}

const pageSchema = z.object({
  ListBucketResult: z.object({
    Contents: z
      .array(z.object({ Key: z.string(), Size: z.coerce.number(), LastModified: z.coerce.date() }))
      .default([]),
    NextContinuationToken: z.string().optional(),
  }),
});

const AT_ONCE = 16;

export class Bucket {
  private readonly client: AwsClient;
  private readonly url: string;
  private readonly folder: string;

  constructor(
    private readonly backups: Backups,
    cluster: string,
  ) {
    const { endpoint, bucket, accessKey, secretKey, region = DEFAULT_REGION } = backups;
    this.client = new AwsClient({
      accessKeyId: accessKey,
      secretAccessKey: secretKey,
      service: "s3",
      region,
      retries: 0,
    });
    this.url = `${endpoint.plain ? "http" : "https"}://${endpoint.host}/${bucket}`;
    this.folder = `${backups.folder ?? cluster}/`.replace(/^\/$/, "");
  }

  /** Without their tokens' hashes. */
  async list(): Promise<Stored[]> {
    const parser = new XMLParser({ parseTagValue: false, isArray: (name): boolean => name === "Contents" });
    const found: Stored[] = [];
    let next: string | undefined;
    do {
      const query = {
        "list-type": "2",
        delimiter: "/",
        prefix: this.folder,
        ...(next && { "continuation-token": next }),
      };
      const answer = await this.call("GET", `?${new URLSearchParams(query).toString()}`);
      const page = pageSchema.safeParse(parser.parse(await answer.text())).data?.ListBucketResult;
      if (page === undefined) throw this.failure("the response is not a list of objects");
      for (const { Key, Size, LastModified } of page.Contents.filter((object) => object.Size > 0))
        found.push({
          name: Key.slice(this.folder.length),
          bytes: Size,
          time: LastModified.getTime() / 1000,
          tokenHash: null,
        });
      next = page.NextContinuationToken;
    } while (next);
    return found;
  }

  async withTokenHashes(snapshots: readonly Stored[]): Promise<Stored[]> {
    const limit = pLimit(AT_ONCE);
    const describe = async (snapshot: Stored): Promise<Stored> => {
      const key = (this.folder + snapshot.name).split("/").map(encodeURIComponent).join("/");
      // k3s may have pruned it meanwhile.
      const answer = await this.call("HEAD", `/${key}`).catch(() => undefined);
      return { ...snapshot, tokenHash: answer?.headers.get("x-amz-meta-k3s-token-hash") ?? null };
    };
    return Promise.all(snapshots.map((snapshot) => limit(describe, snapshot)));
  }

  private failure(detail: string): Error {
    return new Error(`the bucket at ${this.backups.endpoint.host} could not be listed (${detail})`);
  }

  private async call(method: string, rest: string): Promise<Response> {
    const signal = AbortSignal.timeout(TIMEOUT_SECONDS * 1000);
    // The message of such an error may quote a header, and so a key.
    const answer = await this.client
      .fetch(this.url + rest, { method, signal, redirect: "manual" })
      .catch(() => undefined);
    if (answer?.ok) return answer;
    throw this.failure(answer ? `status ${answer.status}` : "no answer");
  }
}
