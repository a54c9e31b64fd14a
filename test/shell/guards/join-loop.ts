/** The rows of conditions.ts for the scripts that join servers and clear up after them. */
// prettier-ignore
export const ROWS = [];
