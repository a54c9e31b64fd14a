import type { z } from "zod";
import { HttpError } from "../http";

/** An error in the Cloud API's shape. */
export function apiError(status: number, code: string, message: string): HttpError {
  return new HttpError(status, JSON.stringify({ error: { code, message, details: {} } }));
}

export function invalid(message: string): HttpError {
  return apiError(422, "invalid_input", message);
}

export function read<T>(schema: z.ZodType<T>, body: unknown): T {
  const result = schema.safeParse(body);
  if (result.success) return result.data;
  throw invalid(
    result.error.issues
      .map(({ path, message }) => `invalid input in field '${path.join(".")}': ${message}`)
      .join("; "),
  );
}
