# The server token. Each query takes the files that hold one, so that none is in an argument list.

# k3s's long form also holds the CA's hash and the user.
def password: rtrimstr("\n") | sub("^K10[0-9a-f]+::[^:]*:"; "") | select(. != "") // error("this is no token");

def header: "Authorization: Basic \("server:" + . | @base64)";
