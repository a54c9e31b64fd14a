/** Puts each anchor's node in the place of its aliases, in one pass. The library searches the document for each of them. */
import { type Document, isAlias, isCollection, isNode, isPair, isScalar, type Node } from "yaml";

/** Of the document as it would be with every alias written out. */
export const LIMITS = { values: 200_000, characters: 10_000_000, levels: 100 };

export class NodeFault extends Error {
  constructor(
    readonly node: Node,
    message: string,
  ) {
    super(message);
  }
}

type Size = typeof LIMITS;

export const TOO_DEEP = `Values are nested more than ${LIMITS.levels} levels deep. Flatten them`;

function checkSize(node: Node, { values, characters }: Size): void {
  const excess =
    (values > LIMITS.values && `${LIMITS.values.toLocaleString("en")} keys and values`) ||
    (characters > LIMITS.characters && `${LIMITS.characters / 1_000_000} MB`);
  if (excess)
    throw new NodeFault(node, `With any aliases expanded, the file has more than ${excess}. Shorten it`);
}

/** Afterwards a node may stand in several places. No message names an anchor, since a password may start with `*`. */
export function expandAliases(document: Document): void {
  const anchors = new Map<string, Node>();
  /** Of the nodes that have been read to their end. */
  const sizes = new Map<Node, Size>();

  const expand = (node: unknown, parent: Size, level: number): unknown => {
    if (isPair(node)) {
      node.key = expand(node.key, parent, level);
      node.value = expand(node.value, parent, level);
    }
    if (!isNode(node)) return node;
    const target = isAlias(node) ? anchors.get(node.source) : read(node, level);
    if (target === undefined)
      throw new NodeFault(node, "This alias refers to no earlier anchor. If it is text, put it in quotes");
    const size = sizes.get(target);
    if (size === undefined)
      throw new NodeFault(node, "Inside its own anchor, an alias cannot be expanded. Write its value out");
    if (level + size.levels > LIMITS.levels) throw new NodeFault(node, TOO_DEEP);
    parent.values += size.values;
    parent.characters += size.characters;
    parent.levels = Math.max(parent.levels, size.levels + 1);
    checkSize(node, parent);
    return target;
  };

  const read = (node: Node, level: number): Node => {
    if (level > LIMITS.levels) throw new NodeFault(node, TOO_DEEP);
    if (node.anchor !== undefined) anchors.set(node.anchor, node);
    const size = { values: 1, characters: isScalar(node) ? (node.source?.length ?? 0) : 0, levels: 0 };
    if (isCollection(node)) node.items = node.items.map((item) => expand(item, size, level + 1));
    sizes.set(node, size);
    return node;
  };

  expand(document.contents, { values: 0, characters: 0, levels: 0 }, 0);
}
