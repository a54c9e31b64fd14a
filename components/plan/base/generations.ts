/** How many earlier generations of the SSH key a login tries. sshd lets a connection offer six keys. */
export const REMEMBERED_KEYS = 4;
