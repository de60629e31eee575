/* Each model numbers its rules from 1. check.sh takes one out by setting $WITHOUT. */
byte without;

#define RULE(number) (without != number)
#define CHOOSE_RULES c_code { now.without = atoi(getenv("WITHOUT")); }
