/** These addresses exist only inside the lab's own network namespace. */
export const gateway = '10.77.0.1';
export const serviceRange = '10.79.0.0/24';
export const apiServerPort = 6443;
export const natsPort = 4222;
export const guestPort = 7000;
export const monitor = `${gateway}:3300`;

export const nodeName = (index: number): string => `n${index}`;
export const nodeAddress = (index: number): string => `10.77.0.${10 + index}`;
export const podRange = (index: number): string => `10.78.${index}.0/24`;
