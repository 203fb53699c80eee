# Model-written and model-labelled. A true summary paraphrases. A false one copies, and changes one thing.
- document: "Lungs are clear. The cardiac silhouette is mildly enlarged. No pneumothorax. A 4 mm calcified granuloma lies in the right lower lobe. Old healed fracture of the left sixth rib."
  "true": ["Mild cardiomegaly.", "Small right-sided granuloma and an old rib fracture.", "No acute lung disease."]
  "false": ["A 4 cm calcified granuloma lies in the right lower lobe.", "Pneumothorax.", "Old healed fracture of the right sixth rib."]
- document: "The patient was started on metformin 500 mg twice daily. She denies chest pain or shortness of breath. She will return to the clinic in six weeks for blood tests."
  "true": ["She now takes metformin two times a day.", "Follow-up is in 6 weeks.", "There is no chest pain."]
  "false": ["The patient was started on metformin 500 g twice daily.", "She has chest pain or shortness of breath.", "She will return to the clinic in six months for blood tests."]
- document: "CT of the abdomen shows a 2.5 cm cyst in the left kidney. The liver and spleen are normal. There is no free fluid. The appendix is not inflamed."
  "true": ["Left renal cyst.", "No sign of appendicitis."]
  "false": ["CT of the abdomen shows a 2.5 cm cyst in the liver.", "The appendix is inflamed.", "CT of the abdomen shows a 25 cm cyst in the left kidney."]
- document: "Doctor: Any allergies?\nPatient: Penicillin gives me a rash. Nothing else.\nDoctor: Do you smoke?\nPatient: I quit ten years ago."
  "true": ["The patient is allergic to penicillin.", "The patient is a former smoker."]
  "false": ["The patient quit two years ago.", "The doctor gets a rash from penicillin.", "The patient has no allergies."]
- document: "Priya: I can't make it to dinner, my train is cancelled.\nTom: No problem. Shall we try Saturday?\nPriya: Saturday works. I'll book a table for 7 pm."
  "true": ["Priya and Tom move their dinner to Saturday.", "A cancelled train keeps Priya from coming.", "Priya will make the reservation."]
  "false": ["Tom can't make it to dinner, his train is cancelled.", "Priya will book a table for 9 pm.", "Tom will book a table for 7 pm."]
- document: "Marek: Did you feed the cat?\nLena: Not yet, we're out of food.\nMarek: I'll buy some on my way home.\nLena: Get milk too, please."
  "true": ["The cat has not eaten.", "Marek is going to pick up cat food."]
  "false": ["Lena has fed the cat.", "Lena will buy some food on her way home."]
- document: "Sam: I passed my driving test!\nJo: Well done! First try?\nSam: Third, actually.\nJo: Let's celebrate on Sunday."
  "true": ["Sam succeeded at the third attempt.", "Jo congratulates Sam."]
  "false": ["Jo passed the driving test.", "Sam passed the driving test on the first try.", "Sam and Jo will celebrate on Monday."]
- document: "Police arrested Daniel Okafor on Tuesday after a fire at a warehouse in Leeds. His business partner, Ruth Adler, was questioned and released. Nobody was hurt in the fire."
  "true": ["A Leeds warehouse blaze has led to an arrest.", "Okafor was detained. His partner was let go.", "There were no injuries."]
  "false": ["Police arrested Ruth Adler on Tuesday after a fire at a warehouse in Leeds.", "Police arrested Daniel Okafor on Tuesday. He was questioned and released.", "Police arrested Daniel Okafor on Tuesday after a fire at a warehouse in York."]
- document: "Parliament rejected the housing bill by 310 votes to 288 on Wednesday. The prime minister said she would not resign. A revised bill is expected in the autumn."
  "true": ["The housing bill was defeated.", "The prime minister is staying in office.", "Lawmakers should see a new version later in the year."]
  "false": ["Parliament approved the housing bill by 310 votes to 288 on Wednesday.", "The prime minister said she would resign.", "Parliament rejected the housing bill by 310 votes to 188 on Wednesday."]
- document: "Riverton beat Ashford 3-1 on Saturday to move top of the league. Carla Mendes scored twice before half-time. Ashford's goalkeeper was sent off in the 70th minute."
  "true": ["Riverton now lead the table.", "Mendes got two first-half goals.", "Ashford lost."]
  "false": ["Ashford beat Riverton 3-1 on Saturday to move top of the league.", "Carla Mendes scored twice after half-time.", "Riverton's goalkeeper was sent off in the 70th minute."]
- document: "The airline carried 8.2 million passengers last year, up from 7.5 million. Fuel costs pushed it to a loss of €40 million. It will cut 300 jobs but will not close any routes."
  "true": ["The airline lost money although more people flew with it.", "Hundreds of staff will go.", "All routes will keep running."]
  "false": ["The airline carried 8.2 billion passengers last year.", "Fuel costs pushed it to a profit of €40 million.", "The airline carried 8.2 million passengers last year. Fuel costs pushed it to a loss of €40 million. It will cut 3,000 jobs."]
- document: "The central bank raised its main rate to 4.25% on Thursday. Inflation slowed to 3.1% in March, but wages are still growing quickly. Two of the nine members voted against the rise."
  "true": ["Borrowing costs went up.", "Prices are rising less quickly than before.", "The vote was not unanimous."]
  "false": ["The central bank lowered its main rate to 4.25% on Thursday.", "Inflation slowed to 4.25% in March.", "Seven of the nine members voted against the rise."]
- document: "The tenant must give 60 days' written notice before leaving. Pets are not allowed. The deposit of $1,200 is returned within 14 days unless the flat is damaged."
  "true": ["Animals are banned.", "Leaving requires notice in writing."]
  "false": ["The tenant must give 14 days' written notice before leaving.", "Pets are allowed.", "The deposit of £1,200 is returned within 14 days unless the flat is damaged."]
- document: "We may share your email address with advertisers. We never sell your location data. You can delete your account at any time, and your files are erased after 30 days."
  "true": ["Advertisers may get your email.", "Users are free to close their account."]
  "false": ["We sell your location data.", "We may share your location data with advertisers.", "Your files are erased after 30 hours."]
- document: "In a trial of 640 adults, the drug lowered blood pressure more than placebo. It did not reduce the number of strokes. Headache was the commonest side effect."
  "true": ["The medicine beat placebo on blood pressure but had no effect on strokes.", "Some participants had headaches."]
  "false": ["In a trial of 640 children, the drug lowered blood pressure more than placebo.", "The drug reduced the number of strokes.", "In a trial of 640 adults, the drug lowered blood pressure less than placebo."]
- document: "We propose a pruning method that removes 80% of a network's weights. Accuracy on ImageNet falls by less than one point. The method needs no retraining."
  "true": ["Most weights can be dropped with little loss of accuracy.", "The network does not have to be trained again."]
  "false": ["We propose a pruning method that removes 8% of a network's weights.", "Accuracy on CIFAR falls by less than one point.", "The method needs retraining."]
- document: "The checkout service was down for 45 minutes on Friday. An expired certificate caused the outage. No customer data was lost. The team will automate renewals by March."
  "true": ["Checkout failed because a certificate had run out.", "Customers' data is safe."]
  "false": ["The checkout service was down for 45 hours on Friday.", "Customer data was lost.", "The checkout service was down for 45 minutes on Friday. An expired certificate caused the outage. The team will automate renewals by May."]
- document: "The committee agreed to buy the blue prototype, although Helen preferred the green one. Omar will send the order on Monday. The budget review was postponed until next month."
  "true": ["The blue design was chosen.", "The budget discussion has been put off."]
  "false": ["The committee agreed to buy the green prototype.", "Helen will send the order on Monday.", "Omar preferred the green one."]
- document: "Heavy snow closed the mountain pass overnight, stranding about 200 drivers. Rescue teams reached all of them by dawn. The road will stay shut until Sunday."
  "true": ["All the trapped motorists were reached by morning.", "The pass is blocked by snow."]
  "false": ["Heavy rain closed the mountain pass overnight, stranding about 200 drivers.", "Rescue teams reached none of them by dawn.", "The road will stay open until Sunday."]
- document: "The customer ordered a size 42 jacket but received a size 38. The agent apologised and offered a free replacement. A refund was not requested."
  "true": ["The wrong size was delivered.", "The jacket can be exchanged at no cost."]
  "false": ["The customer ordered a size 38 jacket but received a size 42.", "The agent apologised and offered a refund.", "The customer apologised and offered a free replacement."]
