export interface Danger {
  title: string;
  /** In Markdown. */
  text: string;
  /** Whether something is deleted or overwritten. */
  destructive: boolean;
}

export const loss = (title: string, text: string): Danger => ({ title, text, destructive: true });
export const risk = (title: string, text: string): Danger => ({ title, text, destructive: false });
