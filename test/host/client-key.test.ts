import { changeKeys } from "../../components/host/client-key";
import { deriveClientKey } from "../../components/host/keys";
import { runStep, Unreachable } from "../../components/host/ssh";

jest.mock("../../components/host/ssh", () => ({
  ...jest.requireActual("../../components/host/ssh"),
  runStep: jest.fn(),
}));

const secret = "s".repeat(32);
const key = (generation) => deriveClientKey(secret, generation);
const hosts = { a: { address: "a" }, b: { address: "b" } };

beforeEach(() => runStep.mockReset().mockResolvedValue({}));

test("a host is given the new key with any of the last four, and loses none", async () => {
  await changeKeys({ action: "authorize", secret, generation: 6, hosts });
  const [target, , , , input] = runStep.mock.calls[0];
  expect([target.privateKey, ...target.otherKeys]).toEqual([6, 5, 4, 3, 2].map((one) => key(one).privateKey));
  expect(input).toEqual({ accepted: key(6).publicKey, revoked: [] });
});

test("earlier keys are revoked only over a login with the new one", async () => {
  await changeKeys({ action: "revoke", secret, generation: 2, hosts });
  const [target, , , , input] = runStep.mock.calls[1];
  expect(target).toEqual({ address: "b", privateKey: key(2).privateKey, otherKeys: [] });
  expect(input.revoked).toEqual([key(0).publicKey, key(1).publicKey]);
});

test("every host that fails is named, with its remedy", async () => {
  runStep.mockRejectedValueOnce(new Unreachable("All configured authentication methods failed"));
  runStep.mockRejectedValueOnce(new Unreachable("Timed out"));
  await expect(changeKeys({ action: "authorize", secret, generation: 1, hosts })).rejects.toThrow(
    /^a: .* can only rise, and by 4 at most.\nb: Timed out. Its earlier SSH key still works/,
  );
});
