/** What a user or a group may do in the cluster. */
import * as f from "../base/fields";

const clusterRole = f.textField(
  'the name of a ClusterRole, such as "view", "edit" or "cluster-admin"',
  (text) => (/^[a-zA-Z0-9][\w.:-]{0,252}$/.test(text) ? text : undefined),
);

export const grantFields = {
  clusterRole,
  namespaces: f
    .list(f.lowerCase("the name of a namespace", /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/))
    // A list that a program has filtered down to nothing must not grant everything.
    .refine((names) => names.length > 0, {
      error: "the list is empty",
      params: { remedy: "Name a namespace, or leave this out for the whole cluster" },
    })
    .optional(),
};
