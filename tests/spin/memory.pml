/* Shared words behind a store buffer for each party, so that a missing fence shows. */
byte memory[WORDS];
chan buffer[PARTIES] = [4] of { byte, byte };

#define STORE(word, value) buffer[me] ! word, value
#define FENCE empty(buffer[me])
#define FENCE_BY(rule) (len(buffer[me]) == 0 || !RULE(rule))
#define EXCHANGE(word, value) atomic { FENCE; memory[word] = value }

active [PARTIES] proctype drain()
{
    byte word, value;
    do
    :: atomic { buffer[_pid] ? word, value; memory[word] = value; word = 0; value = 0 }
    od
}
