# Takes authorized_keys, and prints it as it is to be.
def blob: split(" ")[1] // error("this is no public key");

$input[0] as {$accepted, $revoked} | ($accepted | blob) as $new | ($revoked | map(blob) - [$new]) as $old
| split("\n") | map(select(. as $line | any($old[]; inside($line)) | not))
| .[], (select(any(.[]; startswith($accepted)) | not) | "\($accepted) hetzner-k3s-deployer")
| select(. != "")
